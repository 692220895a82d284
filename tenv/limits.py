"""The most that tenv accepts from a project or a remote. docs/limits.md states each."""

MIB = 1024 * 1024

DOWNLOAD_BYTES = 1024 * MIB
BINARY_BYTES = 2048 * MIB
ARCHIVE_MEMBERS = 1000
CHECKSUM_BYTES = 1 * MIB  # also signatures, certificates and keys
LIST_BYTES = 64 * MIB
LIST_PAGES = 100
RELEASES_TRIED = 25
REDIRECTS = 10
RETRY_WAIT_SECONDS = 60
LOCK_WAIT_SECONDS = 1800
GLANCE_SECONDS = 8  # for the state under a guess, so that the shim takes under ten in all

PROJECT_FILE_BYTES = 64 * MIB
PIN_FILE_BYTES = 1 * MIB
CI_FILE_BYTES = 4 * MIB
CI_STEPS = 50_000  # in one CI file, with its matrices and local actions expanded
SEARCHED_FILE_BYTES = 256 * 1024  # in the search of other files for a version
SEARCHED_FILES = 50_000
SEARCHED_BYTES = 256 * MIB
GLOB_ALTERNATIVES = 256  # that the `{a,b}` of one pattern stand for
COPIED_DIRECTORY_BYTES = 1024 * MIB  # of one that git ignores, for --plan
INCLUDE_DEPTH = 16
MODULE_DEPTH = 64
EXPRESSION_DEPTH = 48
EXPRESSION_CHARACTERS = 65536
EXPRESSION_STEPS = 300_000  # for all the expressions of one unit
VALUE_CHARACTERS = 256 * 1024  # of a string, or of a file that an expression reads
REQUEST_CHARACTERS = 512
REGEX_SECONDS = 2
SHIM_DEPTH = 20

# How far a state is searched for a provider. Of a local one, the end is searched too.
LOCAL_STATE_BYTES = 2 * MIB
REMOTE_STATE_BYTES = 64 * MIB
BACKEND_REPLY_BYTES = 4 * MIB  # of a page of workspaces, or of one part of a state
PLAN_BYTES = 4 * MIB  # read of a saved plan's list of members, and of any one member


def in_mib(size: int) -> str:
    return f"{size // MIB} MiB"
