"""The `tenv` command: the only place for tables, colour and prompts."""

import sys

# httpx would load its own command line, and with it rich and pygments: a third of our start.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
