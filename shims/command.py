# The tenv-iac launcher of `tenv` itself, written by `tenv setup`. It runs under `python -I`.
import sys

try:
    from tenv.cli.main import main
except ImportError:
    sys.exit("tenv: tenv's Python has changed, and has lost tenv; run tenv's install.sh again")

main()
