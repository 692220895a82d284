"""What the shims add to a whole CI job, in a fresh checkout."""

import shlex

from measuring import BARE, NOTHING, forgetting, medians, row
from projects import FILE_OF_200_LINES
from support.box import requires, settle
from support.site import Site
from support.states import backend, plan, record

# The tool is `true`, so the script puts in place what the engine would leave.
JOB = """\
{tool} init -input=false
mv left/.terraform left/.terraform.lock.hcl .
{tool} validate
{tool} workspace select prod
mv left/environment .terraform
{tool} plan -input=false -out=tfplan
mv left/tfplan .
{tool} apply -input=false {apply}
{tool} output -json
"""


def jobs(box):
    site = Site(box.top / "site")
    box.env |= site.variables
    site.publish("terraform", "1.9.8", NOTHING)
    root = {f"r{n}.tf": FILE_OF_200_LINES for n in range(4)}
    root["versions.tf"] = requires(">= 1.5") + backend("s3", bucket="states", key="a")
    box.write(root | {".terraform-version": "1.9.8"}, box.project / "pinned")
    for index in range(15):
        box.write(root, box.project / f"locked/root{index}")
    box.write({"locked/tenv.toml": 'engine = "terraform"\nci_only = ["apply"]\n'})
    box.git("-C", "locked", "init", "-q")
    box.tenv("lock", "--to", "terraform@1.9.8", cwd="locked").ok()
    box.tenv("sync", "--locked", cwd="locked").ok()
    box.env["CI"] = "true"
    left = {".terraform/terraform.tfstate": record("s3", bucket="states", key="a")}
    left |= {".terraform.lock.hcl": "", "environment": "prod", "tfplan": plan("1.9.8", "terraform")}
    box.write(left, box.top / "left")
    settle()

    clear = f"{forgetting(box)}; rm -rf .terraform .terraform.lock.hcl left tfplan"
    reset = shlex.join(["sh", "-c", f"{clear}; cp -r {box.top}/left ."])
    tools = (box.binary("terraform", "1.9.8"), box.root / "bin/terraform")
    for title, apply, target in (("", "-auto-approve", 2.5), (", with a saved plan", "tfplan", 5)):
        scripts = [shlex.join(["sh", "-ec", JOB.format(tool=each, apply=apply)]) for each in tools]
        for kind, cwd in (("pinned", "pinned"), ("locked", "locked/root7")):
            bare, alone, ours = medians(box, [BARE, *((s, reset) for s in scripts)], 10, cwd)
            yield row(f"a job in a {kind} root{title}", (ours - alone) / bare, target)
