"""A version manager for OpenTofu, Terraform, Terragrunt, Terramate and Atmos.

The public Python API is `tenv.api`. Every shim imports this file, so it stays empty.
"""

__version__ = "0.3.0"
