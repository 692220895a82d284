# The tenv-iac launcher, written by `tenv setup`. It runs under `python -I -S`.
import gc
import sys

gc.disable()  # the process is replaced within milliseconds

# Only tenv is imported from there, so no other package can reach the shim.
sys.path.insert(0, "@LIBRARY@")
try:
    import tenv.quick_import
except ImportError:
    # An upgrade to a newer Python has moved the package within its environment.
    import site

    before = sys.path[:]
    site.main()
    try:
        import tenv.quick_import
    except ImportError:
        sys.stderr.write("tenv: the shims have lost tenv; install it again and run `tenv setup`\n")
        import os

        status = os.environ.get("TENV_FAILURE_STATUS", "")
        sys.exit(int(status) if status in map(str, range(1, 256)) else 42)
    sys.path[:] = before
del sys.path[0]
tenv.quick_import.enable()

from tenv.shim.main import main  # noqa: E402

main(sys.argv)
