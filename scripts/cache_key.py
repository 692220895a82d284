"""Prints one hash of standard input and of the named files and directories, for action.yml.

A runner may have neither git nor sha256sum, and `hashFiles` sees only the workspace.
"""

import hashlib
import sys
from pathlib import Path

digest = hashlib.sha256(sys.stdin.buffer.read())
for top in map(Path, sys.argv[1:]):
    for path in [top, *sorted(top.rglob("*"))]:
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(bytes(path.relative_to(top)) + b"\0" + path.read_bytes() + b"\0")
print(digest.hexdigest())
