import sys
from importlib import resources

from tenv import api
from tenv.resolve.inputs.unit_search import digest_of

PROGRAM = """
from tenv import api

print(api.list_remote("tofu"), api.list_installed("tofu"))
print(api.resolve("opentofu", directory="app"))
try:
    api.binary_path("tofu", directory="app")
except api.NotInstalledError as error:
    print(error.next_step)
print(api.install("tofu", directory="app").version, api.list_installed("tofu"))
print(api.binary_path("tofu", "latest"))
print(api.list_installed("tofu", env={"TENV_ROOT": "elsewhere"}))
try:
    api.resolve("terraform", directory="app")
except api.TenvError as error:
    print(error.next_step)
try:
    api.install("tofu", "1.9.1")
except api.VerificationError as error:
    print(isinstance(error, api.TenvError))
"""


def test_the_whole_api(box, site):
    site.publish_all("tofu", "1.6.1", "1.9.1")[1].signature.unlink()
    box.write({"app/.opentofu-version": "1.6"})
    assert box.run(sys.executable, "-c", PROGRAM).ok().out.splitlines() == [
        "['1.6.1', '1.9.1'] []",
        "Resolution(tool='tofu', version=None, path=None, reason='pinned by <project>/app/.opentofu-version:1')",
        "run `tenv tofu install 1.6`",
        "1.6.1 ['1.6.1']",
        "~/.tenv/OpenTofu/1.6.1/tofu",
        "[]",
        "ask for tofu",
        "True",
    ]


def test_a_unit_s_cache_resolves_as_the_unit(box):
    box.put("terraform", "1.5.7", "1.9.8")
    cache = f"unit/.terragrunt-cache/{digest_of(str(box.project / 'unit'))}/{digest_of('source')}"
    box.write({"unit/terragrunt.hcl": "", "unit/.terraform-version": "1.5.7"})
    box.write({f"{cache}/.terraform-version": "1.9.8"})
    program = "from tenv import api; print(api.resolve('terraform').version)"
    assert box.run(sys.executable, "-c", program, cwd=cache).ok().out == "1.5.7\n"


def test_it_is_typed_and_small():
    assert (resources.files("tenv") / "py.typed").is_file()
    assert {name for name in api.__all__ if name.islower()} == {
        "resolve",
        "install",
        "list_installed",
        "list_remote",
        "binary_path",
    }
