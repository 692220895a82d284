"""`tenv check`: the faults in what a repository says."""
