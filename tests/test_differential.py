"""We accept a version exactly where the real engine of that version does."""

import json
import random

import pytest
from support.binaries import real
from support.box import requires

ENGINES = [("terraform", "1.5.7"), ("terraform", "1.15.5"), ("tofu", "1.9.1"), ("tofu", "1.11.5")]
MODULES = 40
DECOYS = [
    '# terraform { required_version = "0.1.0" }\n',
    '/* module "d" { source = "./decoy" } */\n',
    'output "NAME" {\n  value = <<E\n}\nterraform { required_version = "0.1.0" }\nE\n}\n',
    'locals {\n  NAME = { required_version = "0.1.0", source = "./decoy", t = "${upper("}")}" }\n}\n',
]


def generated_module(chance, version, prefix="", depth=0):
    minor = version.rpartition(".")[0]
    fitting = [">= 1.0", f"~> {minor}.0", version, "~> 1.2", "!= 1.4.0, < 2", f"<= {version}"]
    failing = [f"> {version}", minor, "~> 1.4.0", f"!= {version}", "< 1.5", ">= 1.2.0-beta1"]
    files = {f"{prefix}decoy/v.tf": requires("0.1.0"), f"{prefix}.hidden.tf": requires("0.1.0")}
    files[f"{prefix}base.tf"] = ""
    for stem in chance.sample(
        ["a", "b", "override", "a_override", "z_override"], chance.randint(1, 3)
    ):
        for suffix in chance.sample(
            [".tf", ".tf", ".tofu", ".tf.json", ".tofu.json"], chance.randint(1, 2)
        ):
            rules = [
                chance.choice(failing if chance.random() < 0.22 else fitting)
                for _ in range(chance.randint(0, 2))
            ]
            name = (stem + suffix).replace(".", "_")
            decoy = "" if "override" in stem else chance.choice(DECOYS).replace("NAME", name)
            files[prefix + stem + suffix] = (
                json.dumps({"terraform": [{"required_version": rule} for rule in rules]})
                if suffix.endswith(".json")
                else decoy + "".join(map(requires, rules))
            )
    if depth < 2 and chance.random() < 0.5:
        files[f"{prefix}base.tf"] = 'module "child" {\n  source = "./child"\n}\n'
        files |= generated_module(chance, version, f"{prefix}child/", depth + 1)
    return files


@pytest.mark.parametrize(("tool", "version"), ENGINES)
def test_generated_modules(box, tool, version):
    engine = real(tool, version)
    box.put(tool, version)
    verdicts = []
    for seed in range(MODULES):
        files = generated_module(random.Random(f"{tool} {version} {seed}"), version)
        box.write(files, box.project / str(seed))
        theirs = box.run(engine, "init", "-backend=false", "-no-color", cwd=str(seed))
        assert theirs.status == 0 or "version" in theirs.err.lower(), theirs
        ours = box.run(tool, "plan", cwd=str(seed))
        assert (ours.status == 0) == (theirs.status == 0), (files, theirs, ours)
        verdicts.append(ours.status)
    assert min(verdicts.count(0), verdicts.count(42)) >= MODULES // 5
