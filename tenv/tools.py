"""One record for each tool that tenv manages."""

from __future__ import annotations

import os
import sys

from tenv.frozen import Frozen
from tenv.version import Version

EXE = ".exe" if sys.platform == "win32" else ""
RAW = ""  # the kind of an asset that is the binary itself

ENGINE = "engine"
ORCHESTRATOR = "orchestrator"  # it runs an engine
COMPANION = "companion"  # it runs beside an engine

# How a site lays out its releases.
GITHUB_LAYOUT = "github"  # REPOSITORY/releases/download/TAG/, with GitHub's API beside it
HASHICORP_LAYOUT = "hashicorp"  # NAME/VERSION/, with an index.json at each level

_ALWAYS = Version(0, pre="0")
_SIGNATURE_AND_CERTIFICATE = ("{checksums}.sig", "{checksums}.pem")
_BUNDLE = ("{checksums}.sigstore.json",)
_AT_TAG = "release.yml@refs/tags/v{version}"
_AT_MAIN = "release.yml@refs/heads/main"
_AT_BRANCH = "release.yml@refs/heads/v{major}.{minor}"


class Signing(Frozen):
    """A vendor's PGP key, and the releases whose checksum file it signs."""

    fingerprint: str
    key_url: str
    suffixes: tuple[str, ...]
    since: Version = _ALWAYS
    key_asset: str = ""  # a copy among each release's files


class Cosigning(Frozen):
    """How a vendor signs the checksum file with cosign, from one release on."""

    since: Version
    files: tuple[str, ...]
    # Those that may sign: of the tool's repository, or a whole URL. A last `*` is any ending.
    workflows: tuple[str, ...] = ()
    key_sha256: str = ""  # where a fixed key signs instead
    stages: tuple[str, ...] = ()  # only for pre-releases that start so; "" is a stable release
    is_deprecated: bool = False  # a later release may have only GitHub's attestations


class Renamed(Frozen):
    """Another name for the assets of the platforms that start so."""

    platform: str
    asset: str
    until: Version | None = None  # the first release without it


class Tool(Frozen):
    name: str  # of the binary and its shim
    title: str  # in messages, and the folder in the store
    role: str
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
    renamed: tuple[Renamed, ...] = ()  # the first that fits counts
    member: str = "{name}{exe}"  # the binary's name within an archive
    # Go's name for a system or an architecture, the vendor's, and the first release without it.
    spellings: tuple[tuple[str, str, Version | None], ...] = ()
    unprefixed_tags: tuple[str, ...] = ()  # constraints on the versions tagged without `v`
    malicious: tuple[str, ...] = ()  # releases that the vendor withdrew, and a mirror may hold
    deleted: str = ""  # a constraint on the sound releases that the vendor no longer has
    after_deleted: str = ""  # the first release that it has again
    signing: Signing | None = None
    cosigning: tuple[Cosigning, ...] = ()  # the first that fits counts
    key_variable: str = ""
    site: str = "https://github.com"
    layout: str = GITHUB_LAYOUT
    tofudl_index: str = ""  # its list in TofuDL's format; such a tool may have TofuDL mirrors

    # How it is run.
    version_argument: str = "version"
    no_update_check: str = ""  # the variable that keeps it from looking for a newer release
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
        return self.role == ENGINE

    @property
    def is_companion(self) -> bool:
        return self.role == COMPANION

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
    role=ENGINE,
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
    cosigning=(
        Cosigning(
            Version(1, 6, 0, pre="beta5"),
            _SIGNATURE_AND_CERTIFICATE,
            (_AT_MAIN, _AT_BRANCH),
            stages=("alpha", "beta"),
        ),
        Cosigning(Version(1, 6, 0, pre="beta5"), _SIGNATURE_AND_CERTIFICATE, (_AT_BRANCH,)),
        Cosigning(_ALWAYS, _SIGNATURE_AND_CERTIFICATE, (_AT_TAG,)),
    ),
    key_variable="TOFUENV_OPENTOFU_PGP_KEY",
    tofudl_index="https://get.opentofu.org/tofu/api.json",
    directory_flags=("-chdir", "--chdir"),
)

TERRAFORM = Tool(
    name="terraform",
    title="Terraform",
    role=ENGINE,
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
    site="https://releases.hashicorp.com",
    layout=HASHICORP_LAYOUT,
    directory_flags=("-chdir", "--chdir"),
    no_update_check="CHECKPOINT_DISABLE",
)

TERRAGRUNT = Tool(
    name="terragrunt",
    title="Terragrunt",
    role=ORCHESTRATOR,
    commands=("tg", "terragrunt"),
    prefix="TG_",
    variable="TG_VERSION",
    pin_files=(".terragrunt-version", ".tgswitchrc", ".tgswitch.toml"),
    repository="gruntwork-io/terragrunt",
    asset="terragrunt_{os}_{arch}{exe}",
    kinds={RAW: _ALWAYS, ".tar.gz": Version(0, 93, 6), ".zip": Version(0, 93, 6)},
    member="terragrunt_{os}_{arch}{exe}",
    checksums="SHA256SUMS",
    checksums_since=Version(0, 18, 1),
    signing=Signing(
        "68C80F86DF98E710C0F22E2E577774ACA847CC49",
        "https://gruntwork.io/.well-known/pgp-key.txt",
        (".gpgsig",),
        since=Version(0, 98, 0),
        key_asset="terragrunt-signing-key.asc",
    ),
    cosigning=(
        Cosigning(Version(1, 0, 4), _BUNDLE, (_AT_MAIN,)),
        Cosigning(Version(1, 0, 0), _BUNDLE, (_AT_TAG,)),
        Cosigning(Version(0, 98, 0), _SIGNATURE_AND_CERTIFICATE, (_AT_TAG,)),
    ),
    key_variable="TG_PGP_KEY",
    version_argument="--version",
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
    role=ORCHESTRATOR,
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
    cosigning=(
        Cosigning(
            Version(0, 9, 1),
            ("{checksums}.sig",),
            key_sha256="6173ca4835d54fec3d6ffb366d0e245c3193309871282bc2f893833de70f4b2b",
        ),
    ),
    directory_flags=("--chdir", "-C"),
    directory_variables=("TM_ARG_CHDIR",),
    runs_programs_with="run",
    config_files=("*.tm", "*.tm.hcl"),
    no_update_check="CHECKPOINT_DISABLE",
)

ATMOS = Tool(
    name="atmos",
    title="Atmos",
    role=ORCHESTRATOR,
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
    cosigning=(
        Cosigning(
            Version(1, 235, 0, pre="0"),
            _BUNDLE,
            ("release-tag-build.yml@refs/tags/v{version}",),
            stages=("", "rc"),
        ),
        Cosigning(Version(1, 233, 2, pre="0"), _BUNDLE, ("release-pipeline.yml@refs/heads/main",)),
        # A shared workflow, whose name the vendor does not publish.
        Cosigning(
            Version(1, 227, 1, pre="0"),
            _BUNDLE,
            ("https://github.com/cloudposse/.github/.github/workflows/*",),
        ),
    ),
    directory_flags=("--chdir", "-C"),
    directory_variables=("ATMOS_CHDIR",),
    config_files=("atmos.yaml", ".atmos.yaml"),
    config_serves_below=True,
    own_version_variables=("ATMOS_VERSION_USE", "ATMOS_USE_VERSION", "ATMOS_VERSION"),
)

# The variables of these start with TENV_, since the tools read TFLINT_* and the like themselves.
TFLINT = Tool(
    name="tflint",
    title="TFLint",
    role=COMPANION,
    commands=("tflint",),
    prefix="TENV_TFLINT_",
    variable="TENV_TFLINT_VERSION",
    pin_files=(".tflint-version",),
    repository="terraform-linters/tflint",
    asset="tflint_{os}_{arch}",
    kinds={".zip": _ALWAYS},
    checksums="checksums.txt",
    checksums_since=Version(0, 7, 7),
    cosigning=(
        Cosigning(
            Version(0, 35, 1),
            ("{checksums}.keyless.sig", "{checksums}.pem"),
            (_AT_TAG,),
            is_deprecated=True,
        ),
    ),
    version_argument="--version",
    directory_flags=("--chdir",),
    config_files=(".tflint.hcl", ".tflint.json"),
    no_update_check="TFLINT_DISABLE_VERSION_CHECK",
)

TERRAFORM_DOCS = Tool(
    name="terraform-docs",
    title="terraform-docs",
    role=COMPANION,
    commands=("terraform-docs",),
    prefix="TENV_TERRAFORM_DOCS_",
    variable="TENV_TERRAFORM_DOCS_VERSION",
    pin_files=(".terraform-docs-version",),
    repository="terraform-docs/terraform-docs",
    asset="terraform-docs-v{version}-{os}-{arch}",
    kinds={".tar.gz": Version(0, 11, 0), RAW: _ALWAYS},
    windows_kinds={".zip": Version(0, 11, 0), RAW: _ALWAYS},
    renamed=(Renamed("windows", "terraform-docs-v{version}-{os}-{arch}.exe", Version(0, 11, 0)),),
    checksums="terraform-docs-v{version}.sha256sum",
    checksums_since=Version(0, 6, 1),
    version_argument="--version",
)

TRIVY = Tool(
    name="trivy",
    title="Trivy",
    role=COMPANION,
    commands=("trivy",),
    prefix="TENV_TRIVY_",
    variable="TENV_TRIVY_VERSION",
    pin_files=(".trivy-version",),
    repository="aquasecurity/trivy",
    asset="trivy_{version}_{os}-{arch}",
    kinds={".tar.gz": _ALWAYS},
    windows_kinds={".zip": _ALWAYS},
    spellings=(
        ("amd64", "64bit", None),
        ("arm64", "ARM64", None),
        ("linux", "Linux", None),
        ("darwin", "macOS", None),
        ("windows", "Windows", Version(0, 1, 7)),
    ),
    checksums="trivy_{version}_checksums.txt",
    malicious=("0.69.4",),
    deleted=">= 0.27.0, <= 0.69.1",
    after_deleted="0.69.2",
    cosigning=(
        Cosigning(Version(0, 68, 1), _BUNDLE, ("reusable-release.yaml@refs/tags/v{version}",)),
    ),
    version_argument="--version",
)

SOPS = Tool(
    name="sops",
    title="SOPS",
    role=COMPANION,
    commands=("sops",),
    prefix="TENV_SOPS_",
    variable="TENV_SOPS_VERSION",
    pin_files=(".sops-version",),
    repository="getsops/sops",
    asset="sops-v{version}.{os}.{arch}",
    kinds={RAW: _ALWAYS},
    renamed=(
        Renamed("windows_amd64", "sops-v{version}.exe", Version(3, 9, 5)),
        Renamed("windows", "sops-v{version}.{arch}.exe"),
        Renamed("linux_amd64", "sops-v{version}.linux", Version(3, 7, 2)),
        Renamed("darwin_amd64", "sops-v{version}.darwin", Version(3, 7, 2)),
    ),
    checksums="sops-v{version}.checksums.txt",
    checksums_since=Version(3, 8, 0, pre="0"),
    cosigning=(
        Cosigning(
            Version(3, 12, 3),
            ("sops-v{version}.checksums.sigstore.json",),
            ("https://github.com/getsops/*",),
        ),
        Cosigning(
            Version(3, 8, 0, pre="0"),
            ("sops-v{version}.checksums.sig", "sops-v{version}.checksums.pem"),
            ("https://github.com/getsops/*",),
        ),
    ),
    version_argument="--version",
    no_update_check="SOPS_DISABLE_VERSION_CHECK",
)

CONFTEST = Tool(
    name="conftest",
    title="Conftest",
    role=COMPANION,
    commands=("conftest",),
    prefix="TENV_CONFTEST_",
    variable="TENV_CONFTEST_VERSION",
    pin_files=(".conftest-version",),
    repository="open-policy-agent/conftest",
    asset="conftest_{version}_{os}_{arch}",
    kinds={".tar.gz": _ALWAYS},
    windows_kinds={".zip": _ALWAYS},
    spellings=(
        ("amd64", "x86_64", None),
        ("linux", "Linux", None),
        ("darwin", "Darwin", None),
        ("windows", "Windows", None),
    ),
    checksums="checksums.txt",
    unprefixed_tags=("0.9.1",),
    version_argument="--version",
)

TOOLS = (
    OPENTOFU, TERRAFORM, TERRAGRUNT, TERRAMATE, ATMOS, TFLINT, TERRAFORM_DOCS, TRIVY, SOPS, CONFTEST
)  # fmt: skip
ENGINES = tuple(tool for tool in TOOLS if tool.role == ENGINE)
ORCHESTRATORS = tuple(tool for tool in TOOLS if tool.role == ORCHESTRATOR)
COMPANIONS = tuple(tool for tool in TOOLS if tool.role == COMPANION)

# The engines' subcommands.
COMMAND_GROUPS = {
    "state": ("identities", "list", "ls", "migrate", "move", "mv", "pull", "push", "remove",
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


def engine_of_program(path: str) -> Tool | None:
    name = os.path.basename(path).removesuffix(".exe")
    return next((engine for engine in ENGINES if engine.name == name), None)


def find_engine(name: str) -> Tool | None:
    tool = find_tool(name.strip().lower())
    return tool if tool in ENGINES else None


def other_engine(engine: Tool) -> Tool:
    return next(each for each in ENGINES if each is not engine)
