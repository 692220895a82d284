"""Asking the resolver in process, for the quick tests."""

from tenv.resolve.ask import ask
from tenv.resolve.context import Context
from tenv.resolve.question import Question
from tenv.store.receipt import Receipt
from tenv.tools import find_tool
from tenv.world import World


def answer(box, line, cwd=".", env=None):
    """What the shim would make of a command line such as `terraform apply`."""
    name, *arguments = line.split()
    context = Context(World(box.env | (env or {}), arguments), str(box.root))
    tool = None if name == "tf" else find_tool(name)
    return ask(Question(context, tool, str((box.project / cwd).resolve()), has_command=True))


def outcome(box, line, **options):
    """The tool and version that would run, or the refusal with the project's path shortened."""
    found = answer(box, line, **options)
    if found.refusal:
        return str(found.refusal).replace(str(box.project), "<project>").replace("\\", "/")
    return f"{found.tool.name} {found.choice.version}"


def lock_text(**roots):
    """A lock without hashes, from arguments such as `a="terraform 1.5.7"`. `__` stands for `/`."""
    lines = ["format = 1", "[roots]"]
    for root, tools in roots.items():
        pairs = ", ".join('{} = "{}"'.format(*each.split()) for each in tools.split(","))
        lines.append(f'"{root.replace("__", "/")}" = {{ {pairs} }}')
    return "\n".join(lines) + "\n"


def receipt(digest):
    """That of a download with this hash."""
    fields = dict.fromkeys(("source", "platform", "binary_sha256"), "")
    return Receipt(**fields, asset="a.zip", archive_sha256=digest, verification="pgp").to_bytes()
