"""TENV_FAILURE_STATUS, for callers that take 42 for success."""

import sys

from support.binaries import posix_only, real

WITH_TFTEST = (
    "import tftest; t = tftest.TerraformTest('.'); t.init(); t.apply(); print(t.output()['o'])"
)
STATUSES = [("", 42), ("1", 1), ("255", 255), ("0", 42), ("256", 42), ("01", 42), ("1x", 42)]


@posix_only
def test_tftest_notices_a_version_that_is_not_installed(either):
    either.write({".terraform-version": "1.9.8", "main.tf": 'output "o" { value = "ran" }'})
    only_init = WITH_TFTEST.partition("; t.apply")[0]
    either.run(sys.executable, "-c", only_init).ok()
    either.env["TENV_FAILURE_STATUS"] = "1"
    failed = either.run(sys.executable, "-c", only_init)
    assert failed.status == 1 and "TerraformTestError" in failed.err
    assert "Terraform 1.9.8 is not installed" in failed.err
    either.put("terraform", "1.9.8", content=real("terraform", "1.9.8"))
    assert either.run(sys.executable, "-c", WITH_TFTEST).ok().out == "ran\n"


def test_a_shim_and_exec_never_fail_with_0(either):
    for text, status in STATUSES:
        env = {"TENV_FAILURE_STATUS": text}
        for result in (either.run("tofu", env=env), either.tenv("tofu", "exec", "1.9.1", env=env)):
            result.fails("installed", status=status)
            assert ("a number from 1 to 255" in result.err) == (status == 42 and text != "")


@posix_only
def test_the_launchers_own_failures_heed_it(either):
    script = either.root / "bin/tofu"
    if either.launcher == "native":
        (either.root / "libexec/launcher.conf").unlink()
    else:
        script.write_text(script.read_text().replace("import tenv.", "import lost."))
    for text, status in STATUSES:
        either.run("tofu", env={"TENV_FAILURE_STATUS": text}).fails("tenv setup", status=status)
