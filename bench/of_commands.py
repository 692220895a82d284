"""The quick commands, and installs."""

import shlex
import sys

from measuring import BARE, NOTHING, PEAK, medians, row
from support.binaries import real
from support.box import TENV
from support.site import Site


def commands(box):
    box.put("terraform", "1.5.7", "1.9.8", content=NOTHING)
    box.write({".terraform-version": "1.9.8\n"})
    names = ("list", "detect", "which")
    bare, *times = medians(box, [BARE, *(f"{TENV} tf {name}" for name in names)], 10)
    for name, time in zip(names, times, strict=True):
        yield row(f"tenv tf {name}", time / bare, 6)


def installs(box):
    site = Site(box.top / "site")
    box.env |= site.variables
    binary = real("tofu", "1.11.5").read_bytes()
    release = site.publish("tofu", "1.11.5", binary)
    site.publish("tofu", "1.11.6", binary * 4)
    box.run("gpg", "--dearmor", "--output", box.top / "key.gpg", site.key).ok()
    names = [each.name for each in (release.asset, release.sums, release.signature)]
    script = f"""set -e; mkdir by-hand; cd by-hand
        curl -fsS --remote-name-all {" ".join(f"{site.url}{release.path}/{n}" for n in names)}
        gpgv --keyring {box.top}/key.gpg {names[2]} {names[1]}
        sha256sum --check --ignore-missing {names[1]}
        unzip -q {names[0]} tofu"""
    clear = f"sh -c 'rm -rf by-hand {box.root}/OpenTofu; sync'"
    pair = [(shlex.join(["sh", "-c", script]), clear), (f"{TENV} tofu install 1.11.5", clear)]
    by_hand, ours = medians(box, pair, 2)
    detail = f"{ours:.2f} s against {by_hand:.2f} s"
    yield row("install, over curl + gpgv + sha256sum + unzip", ours / by_hand, 0.9, detail)

    box.run("sh", "-c", clear).ok()
    for version, title in (("1.11.5", "the real binary"), ("1.11.6", "four times its size")):
        kib = box.run(sys.executable, "-c", PEAK, TENV, "tofu", "install", version).ok().out
        assert version in box.installed("tofu")
        yield row(f"install, peak MiB: {title}", int(kib) / 1024, 64)
