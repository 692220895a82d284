- id: tenv-check
  name: tenv check
  description: Find version pins, constraints and locks that disagree.
  entry: tenv check
  language: python
  pass_filenames: false
  # Deleting a root or a pin makes a lock stale too, and pre-commit passes no deleted files.
  always_run: true
