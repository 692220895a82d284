"""States and saved plans in the engines' formats."""

import io
import json
import zipfile

HOSTS = {"tofu": "registry.opentofu.org", "terraform": "registry.terraform.io"}
SECRET = "hunter2-in-the-state"


def state(version, engine=None, *, outputs=0, attributes=0):
    """With a provider from `engine`'s registry, and that many bytes of padding in each part."""
    provider = f"{HOSTS[engine]}/hashicorp/null" if engine else "terraform.io/builtin/terraform"
    resource = {"mode": "managed", "type": "null_resource", "name": "a"}
    resource |= {"provider": f'provider["{provider}"]'}
    resource |= {"instances": [{"attributes": {"id": "x" * attributes}}]}
    members = {"version": 4, "terraform_version": version, "serial": 3, "lineage": "0-1"}
    members |= {"outputs": {"password": {"value": SECRET + "x" * outputs, "type": "string"}}}
    return json.dumps(members | {"resources": [resource], "check_results": None}, indent=2) + "\n"


def encrypted(size=8):
    members = {"serial": 1, "lineage": "0-1", "meta": {"key_provider.pbkdf2.a": "e30="}}
    return json.dumps(members | {"encrypted_data": "A" * size, "encryption_version": "v0"})


def plan(version, engine):
    lock = f'# This file is maintained automatically by "{engine} init".\n'
    return archive({"tfplan": b"\x08\x03", "tfstate": state(version), ".terraform.lock.hcl": lock})


def archive(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as target:
        for name, content in members.items():
            target.writestr(name, content)
    return data.getvalue()


def backend(kind, **settings):
    lines = "".join(f"    {name} = {json.dumps(value)}\n" for name, value in settings.items())
    return f'terraform {{\n  backend "{kind}" {{\n{lines}  }}\n}}\n'


def provider_lock(engine, versions, *, hashes=True):
    """As `init` writes it. A name with a host of its own keeps it."""
    text = '# This file is maintained automatically by "init".\n'
    for name, version in versions.items():
        address = name if name.count("/") == 2 else f"{HOSTS[engine]}/{name}"
        text += (
            f'\nprovider "{address}" {{\n  version     = "{version}"\n  constraints = ">= 1.0.0"\n'
        )
        text += '  hashes = [\n    "h1:AAAA",\n    "zh:0a0a",\n  ]\n}\n' if hashes else "}\n"
    return text


def record(kind, **settings):
    """What `init` leaves in .terraform/terraform.tfstate."""
    return json.dumps({"version": 3, "backend": {"type": kind, "config": settings, "hash": 1}})


def workspaces(box, *arguments, status=0, **env):
    """By root and workspace: its writer, else its error, else its status."""
    result = box.tenv("-v", "state", "--remote", "--json", *arguments, env=env)
    assert result.status == status and "hunter2" not in result.out + result.err, result
    assert "warning" not in result.err.lower() and "Traceback" not in result.err, result
    return {
        row["path"]: {
            each["workspace"]: f"{each['engine']} {each['version']}"
            if each["version"]
            else each["error"] or each["status"]
            for each in row["workspaces"]
        }
        for row in result.json()
    }


def assert_nothing_leaked(box):
    """Into tenv's own files, its caches or the temporary directory."""
    for top in (box.root, box.home / ".cache", box.top / "tmp"):
        for path in top.rglob("*"):
            is_plain = path.is_file() and not path.is_symlink()
            assert not (is_plain and b"hunter2" in path.read_bytes()), path
