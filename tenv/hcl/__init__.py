"""HCL: a scanner for its structure, and an evaluator. It knows nothing of versions."""
