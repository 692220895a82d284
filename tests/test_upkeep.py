"""`verify` and `prune`, and what a second install makes of the first."""

import os

from support import estates
from support.site import HERE


def test_verify_names_what_changed_and_its_repair_works(box, site):
    for version in ("1.6.1", "1.6.2", "1.6.3", "1.6.4", "1.6.5"):
        site.publish("tofu", version)
        box.tenv("tofu", "install", version, *["-s"] * (version == "1.6.5")).ok()
    box.put("tofu", "1.6.0")
    assert "1.6.5 ok: unchanged, but it was not fully verified" in box.tenv("verify").ok().out
    box.binary("tofu", "1.6.2").write_bytes(b"changed")
    box.binary("tofu", "1.6.3").unlink()
    (box.binary("tofu", "1.6.4").parent / "receipt.json").write_text("{")
    result = box.tenv("verify", "--json")
    assert result.status == 1
    assert [row["status"] for row in result.json()] == [
        "no-receipt",
        "ok",
        "changed",
        "missing",
        "damaged-receipt",
        "ok",
    ]
    for command in (
        each for row in result.json() if row["repair"] for each in row["repair"].split(" && ")
    ):
        if "1.6.0" not in command:
            box.run(*command.split()).ok()
    assert (
        box.tenv("verify").ok().out.endswith("".join(f"OpenTofu 1.6.{n} ok\n" for n in range(1, 6)))
    )


def test_an_earlier_weak_or_foreign_install_does_not_pass_for_a_good_one(box, site):
    site.publish("tofu", "1.9.1", platforms=[HERE, HERE.partition("_")[0] + "_386"])
    box.tenv("tofu", "install", "1.9.1", "--skip-sha").ok()
    assert "installed without full verification" in box.tenv("tofu", "install", "1.9.1").ok().err
    assert "replacing OpenTofu 1.9.1" in box.tenv("tofu", "install", "1.9.1", "-a", "386").ok().err
    assert "replacing OpenTofu 1.9.1" in box.tenv("tofu", "install", "1.9.1").ok().err


def test_prune_keeps_defaults_recent_versions_and_what_the_repository_needs(box):
    box.write(estates.FILES)
    box.commit()
    days = dict.fromkeys(["1.3.9", "1.4.6", "1.5.7", "1.9.8"], "2020-01-01") | {
        "1.6.6": "2999-01-01"
    }
    box.put("terraform", *days, "1.7.5", "1.8.5")
    box.write({f"Terraform/{version}/last-use.txt": day for version, day in days.items()}, box.root)
    os.utime(box.binary("terraform", "1.7.5"), (0, 0))  # never run, and installed long ago
    box.write({"Terraform/version": "1.4"}, box.root)
    env = {"TFENV_TERRAFORM_VERSION": "1.6.6"}
    result = box.tenv("prune", "--dry-run", cwd="tofu", env=env)
    assert result == (0, "would remove Terraform 1.3.9\nwould remove Terraform 1.7.5\n", "")
    box.write({"pinned/.terraform-version": "1.5.7\n1.3.9"})
    box.tenv("prune").fails("nothing was removed")
    box.git("checkout", "pinned")
    box.tenv("prune", "--not-used-for", "2m").ok()
    assert box.installed("terraform") == ["1.4.6", "1.5.7", "1.6.6", "1.8.5", "1.9.8"]
