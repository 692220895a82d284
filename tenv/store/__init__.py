"""Installed versions and the user's defaults, under `$TENV_ROOT`."""
