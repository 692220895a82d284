"""One record for each tool that tenv manages."""

from __future__ import annotations

import sys

from tenv.frozen import Frozen
from tenv.version import Version

EXE = ".exe" if sys.platform == "win32" else ""
RAW = ""  # the kind of an asset that is the binary itself

_ALWAYS = Version(0, pre="0")


class Signing(Frozen):
    """A vendor's PGP key, and the releases whose checksum file it signs."""

    fingerprint: str
    key_url: str
    suffixes: tuple[str, ...]
    since: Version = _ALWAYS


class Tool(Frozen):
    name: str  # of the binary and its shim
    title: str  # in messages, and the folder in the store
    commands: tuple[str, ...]  # `tenv <command>`, and its aliases
    prefix: str  # of the variables that configure its remote
    variable: str  # the version variable
    pin_files: tuple[str, ...]

    # How it is published.
    repository: str  # on GitHub
    asset: str  # an asset's name, less its kind
    kinds: dict[str, Version]  # each kind's first release; the kind that all mirrors hold leads
    checksums: str
    checksums_since: Version = _ALWAYS
    windows_kinds: dict[str, Version] | None = None
    # Go's name for a system or an architecture, the vendor's, and the first release without it.
    spellings: tuple[tuple[str, str, Version | None], ...] = ()
    unprefixed_tags: tuple[str, ...] = ()  # constraints on the versions tagged without `v`
    signing: Signing | None = None
    key_variable: str = ""
    release_site: str = ""  # where the releases are not on GitHub
    index_url: str = ""  # a list of every version in one request

    # How it is run.
    directory_flags: tuple[str, ...] = ()  # these tell it where to work
    directory_variables: tuple[str, ...] = ()
    tidies_paths: bool = False  # it takes `..` from the path as spelled, not from a link's target
    runs_programs_with: str = ""  # the subcommand whose arguments are another program's
    config_files: tuple[str, ...] = ()  # a directory with one uses the tool; `*` is any start
    config_serves_below: bool = False  # and so do the directories below that one
    # It would download the version that these name. The first outranks all of its settings.
    own_version_variables: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return self.commands[0]

    @property
    def is_engine(self) -> bool:
        return self in ENGINES

    @property
    def default_version_variable(self) -> str:
        return self.variable.replace("VERSION", "DEFAULT_VERSION")

    @property
    def default_constraint_variable(self) -> str:
        return self.variable.replace("VERSION", "DEFAULT_CONSTRAINT")

    def __repr__(self) -> str:
        return self.title


OPENTOFU = Tool(
    name="tofu",
    title="OpenTofu",
    commands=("tofu", "opentofu"),
    prefix="TOFUENV_",
    variable="TOFUENV_TOFU_VERSION",
    pin_files=(".opentofu-version", ".tfswitch.toml"),
    repository="opentofu/opentofu",
    asset="tofu_{version}_{os}_{arch}",
    kinds={".zip": _ALWAYS, ".tar.gz": Version(1, 6, 3)},
    checksums="tofu_{version}_SHA256SUMS",
    signing=Signing(
        "E3E6E43D84CB852EADB0051D0C0AF313E5FD9F80",
        "https://get.opentofu.org/opentofu.asc",
        (".gpgsig",),
        since=Version(1, 6, 0),
    ),
    key_variable="TOFUENV_OPENTOFU_PGP_KEY",
    index_url="https://get.opentofu.org/tofu/api.json",
    directory_flags=("-chdir", "--chdir"),
)

TERRAFORM = Tool(
    name="terraform",
    title="Terraform",
    commands=("tf", "terraform"),
    prefix="TFENV_",
    variable="TFENV_TERRAFORM_VERSION",
    pin_files=(".terraform-version", ".tfswitchrc", ".tfswitch.toml"),
    repository="hashicorp/terraform",
    asset="terraform_{version}_{os}_{arch}",
    kinds={".zip": _ALWAYS},
    checksums="terraform_{version}_SHA256SUMS",
    signing=Signing(
        "C874011F0AB405110D02105534365D9472D7468F",
        "https://www.hashicorp.com/.well-known/pgp-key.txt",
        # On old mirrors the plain .sig can be by the key that was revoked in 2021.
        (".72D7468F.sig", ".sig"),
    ),
    key_variable="TFENV_HASHICORP_PGP_KEY",
    release_site="https://releases.hashicorp.com",
    directory_flags=("-chdir", "--chdir"),
)

TERRAGRUNT = Tool(
    name="terragrunt",
    title="Terragrunt",
    commands=("tg", "terragrunt"),
    prefix="TG_",
    variable="TG_VERSION",
    pin_files=(".terragrunt-version", ".tgswitchrc", ".tgswitch.toml"),
    repository="gruntwork-io/terragrunt",
    asset="terragrunt_{os}_{arch}{exe}",
    kinds={RAW: _ALWAYS, ".tar.gz": Version(0, 93, 6), ".zip": Version(0, 93, 6)},
    checksums="SHA256SUMS",
    checksums_since=Version(0, 18, 1),
    signing=Signing(
        "68C80F86DF98E710C0F22E2E577774ACA847CC49",
        "https://gruntwork.io/.well-known/pgp-key.txt",
        (".gpgsig",),
        since=Version(0, 98, 0),
    ),
    key_variable="TG_PGP_KEY",
    directory_flags=(
        "--working-dir",
        "-working-dir",
        "--terragrunt-working-dir",
        "-terragrunt-working-dir",
    ),
    directory_variables=("TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR"),
    tidies_paths=True,
    config_files=("terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl"),
)

TERRAMATE = Tool(
    name="terramate",
    title="Terramate",
    commands=("tm", "terramate"),
    prefix="TM_",
    variable="TM_VERSION",
    pin_files=(".terramate-version",),
    repository="terramate-io/terramate",
    asset="terramate_{version}_{os}_{arch}",
    kinds={".tar.gz": _ALWAYS},
    windows_kinds={".zip": _ALWAYS},
    spellings=(
        ("amd64", "x86_64", None),
        ("386", "i386", None),
        ("windows", "win", Version(0, 2, 8)),
        ("linux", "Linux", Version(0, 0, 12)),
        ("darwin", "Darwin", Version(0, 0, 12)),
    ),
    checksums="checksums.txt",
    checksums_since=Version(0, 0, 8),
    directory_flags=("--chdir", "-C"),
    directory_variables=("TM_ARG_CHDIR",),
    runs_programs_with="run",
    config_files=("*.tm", "*.tm.hcl"),
)

ATMOS = Tool(
    name="atmos",
    title="Atmos",
    commands=("at", "atmos"),
    prefix="ATMOS_",
    variable="ATMOS_VERSION",
    pin_files=(".atmos-version",),
    repository="cloudposse/atmos",
    asset="atmos_{version}_{os}_{arch}{exe}",
    kinds={RAW: _ALWAYS},
    checksums="atmos_{version}_SHA256SUMS",
    checksums_since=Version(0, 17, 1),
    unprefixed_tags=("<= 1.2.2", "1.2.5", "1.3.0", "1.3.28"),
    directory_flags=("--chdir", "-C"),
    directory_variables=("ATMOS_CHDIR",),
    config_files=("atmos.yaml", ".atmos.yaml"),
    config_serves_below=True,
    own_version_variables=("ATMOS_VERSION_USE", "ATMOS_USE_VERSION", "ATMOS_VERSION"),
)

ENGINES = (OPENTOFU, TERRAFORM)
ORCHESTRATORS = (TERRAGRUNT, TERRAMATE, ATMOS)
TOOLS = (*ENGINES, *ORCHESTRATORS)

# The engines' subcommands.
COMMAND_GROUPS = {
    "state": ("identities", "list", "ls", "move", "mv", "pull", "push", "remove",
              "replace-provider", "rm", "show"),
    "workspace": ("delete", "list", "new", "select", "show"),
    "providers": ("lock", "mirror", "schema"),
}  # fmt: skip
COMMAND_ALIASES = {"state ls": "state list", "state move": "state mv", "state remove": "state rm"}
ENGINE_COMMANDS = (
    *COMMAND_GROUPS, "apply", "console", "destroy", "env", "fmt", "force-unlock", "get", "graph",
    "help", "import", "init", "login", "logout", "metadata", "modules", "output", "plan", "query",
    "refresh", "show", "stacks", "taint", "test", "untaint", "validate", "version",
)  # fmt: skip


def find_tool(name: str) -> Tool | None:
    """The tool of a binary's name, a command or an alias."""
    return next((tool for tool in TOOLS if name in tool.commands), None)


def find_engine(name: str) -> Tool | None:
    tool = find_tool(name.strip().lower())
    return tool if tool in ENGINES else None
