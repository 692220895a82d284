"""The `tenv` command's entry point, and the one place where its failures are rendered."""

from __future__ import annotations

import gc
import os
import sys

from tenv import quick_import


def main() -> None:
    gc.set_threshold(50_000)  # nearly all that a command makes lives until it ends
    quick_import.enable()
    from tenv import messages
    from tenv.cli import quick
    from tenv.errors import TenvError, explained
    from tenv.shim import process

    # Nothing needs tidying for safety, and an exception could wait behind a blocked read.
    process.die_on_interrupt()
    messages.use_utf8()
    if sys.stdout is None:  # the caller closed it
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    try:
        if not quick.run(sys.argv[1:]):
            from tenv.cli import app

            app.run()
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(141)  # as if by SIGPIPE, and with no second try at flushing
    except KeyboardInterrupt:  # from a menu, which reads Ctrl-C as a key
        sys.exit(130)
    except (TenvError, OSError) as error:
        messages.error(str(explained(error)))
        sys.exit(1)
    except Exception as error:
        if messages.shows(messages.DEBUG):
            raise
        messages.error(
            f"unexpected {type(error).__name__}; please report it, with the output of -v"
        )
        sys.exit(1)
