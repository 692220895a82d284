"""What tenv adds to a run over many Terragrunt units."""

import shlex

from measuring import medians, row
from projects import UNIT
from support.binaries import real
from support.box import settle

REMOTE_STATE = """\
remote_state {
  backend  = "%s"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { %s }
}
"""
LOCAL_STATE = REMOTE_STATE % (
    "local",
    'path = "${get_repo_root()}/${path_relative_to_include()}.tfstate"',
)


def write_units(box, top, count, root):
    files = {"root.hcl": root, ".terraform-version": "1.9.8", ".terragrunt-version": "1.0.6"}
    files["modules/app/main.tf"] = 'output "o" { value = 1 }\n'
    for index in range(count):
        files[f"team{index // 10}/unit{index}/terragrunt.hcl"] = f"{UNIT}inputs = {{ n = {index} }}"
    box.write(files, box.project / top)
    box.git("-C", top, "init", "-q")
    settle()


def dependencies(box):
    """The call with which Terragrunt reads the outputs of the last unit."""
    box.put("terraform", "1.5.7", "1.9.8")
    calls = []
    for count in (100, 1000):
        top, owner = box.project / str(count), f"team{count // 10 - 1}/unit{count - 1}"
        write_units(box, str(count), count, LOCAL_STATE)
        box.write({f"{owner}/.terraform-version": "1.5.7"}, top)
        block = f'terraform {{\nbackend "local" {{ path = "{top}/{owner}.tfstate" }}\n}}'
        box.write({f"cache/{count}/backend.tf": block}, box.top)
        script = (
            f"cd {box.top}/cache/{count}; _TENV_TERRAGRUNT_DIR={top} {box.root}/libexec/tf output"
        )
        assert "v1.5.7" in box.run("sh", "-c", script).ok().out
        calls.append(shlex.join(["sh", "-c", script]))
    small, large = medians(box, calls, 5)
    yield row("a dependency's engine among 1,000 units, over 100", large / small, 1.5)


def terragrunt(box):
    """The real tools over 30 units, against the same with no tenv."""
    engine, program = real("terraform", "1.9.8"), real("terragrunt", "1.0.6")
    box.put("terraform", "1.9.8", content=engine)
    box.put("terragrunt", "1.0.6", content=program)
    box.env["TG_NON_INTERACTIVE"] = "true"
    both = (f"env PATH=/usr/bin:/bin TG_TF_PATH={engine} {program}", f"{box.root}/bin/terragrunt")
    write_units(box, "local", 30, LOCAL_STATE)
    write_units(box, "remote", 30, REMOTE_STATE % ("inmem", ""))

    caches = "( -name decisions -o -name .terragrunt-cache )"
    clear = f"find {box.home} . {caches} -prune -exec rm -r {{}} +"
    alone, ours = medians(box, [(f"{each} run --all plan", clear) for each in both], 1, "local", 7)
    yield row("first `run --all plan`", ours / alone, 1.1, f"{alone:.1f} s without tenv")
    for place in ("remote", "local"):
        alone, ours = medians(box, [f"{each} run --all apply" for each in both], 1, place, 7)
        title = f"repeated `run --all apply`, {place} state"
        yield row(title, ours / alone, 1.1, f"{alone:.1f} s without tenv")
