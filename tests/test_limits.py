"""Each stated limit gives a quick, clear refusal."""

import struct
import tracemalloc

import pytest
from support.box import requires
from support.estates import calls
from support.site import packed, status

from tenv import limits
from tenv.errors import TenvError
from tenv.fleet.clues.evidence import Evidence
from tenv.fleet.notes import Notes
from tenv.fleet.project import Project
from tenv.install import unpack
from tenv.remote.assets import Asset
from tenv.resolve.context import Context
from tenv.world import World


def announcing(size):
    return lambda reply: reply.send(200, None, {"Content-Length": str(size)}, limit=0)


@pytest.mark.parametrize(
    ("suffix", "behaviour", "phrase"),
    [
        (".zip", announcing(2**31), "is larger than 1024 MiB"),
        (
            "SUMS",
            lambda reply: reply.send(200, None, limit=0) and reply.wfile.write(bytes(2**21)),
            "is larger than 1 MiB",
        ),
        ("download/", announcing(2**27), "is larger than 64 MiB"),
        ("SUMS", status(302, Location="tofu_1.9.1_SHA256SUMS"), "redirects more than 10 times"),
        ("SUMS", status(302, Location="file:///etc/passwd"), "redirects to the unsafe"),
    ],
)
def test_a_remote_s_excess(box, site, suffix, behaviour, phrase):
    site.publish("tofu", "1.9.1")
    site.script(suffix, *[behaviour] * 20)
    box.tenv("tofu", "install").fails(phrase)


@pytest.mark.parametrize(
    ("link", "phrase"),
    [("?page=2", "has more than 100 pages"), ("http://[bad", "links to no valid URL")],
)
def test_endless_or_broken_paging(box, site, link, phrase):
    site.interfere = status(200, b'[{"tag_name": "v1.0.0"}]', Link=f'<{link}>; rel="next"')
    box.tenv("at", "list-remote", env={"ATMOS_LIST_MODE": "api"}).fails(phrase)


def test_a_binary_that_unpacks_too_large(box, site, monkeypatch):
    release = site.publish("tofu", "1.9.1", bytes(5000), kinds=[".zip", ".tar.gz"])
    data = bytearray(release.asset.read_bytes())
    size_field = data.index(b"PK\x01\x02") + 24

    struct.pack_into("<I", data, size_field, 10)  # a size that lies
    release.asset.write_bytes(data)
    monkeypatch.setattr(limits, "BINARY_BYTES", 4000)
    for path, kind in zip(release.assets, (".zip", ".tar.gz"), strict=True):
        with pytest.raises(TenvError, match="unpacks to more than"):
            unpack.extract(
                str(path),
                "",
                Asset(path.name, kind, box.binary("tofu", "").name, None),
                f"{path}.out",
            )

    struct.pack_into("<I", data, size_field, 2**32 - 2)
    release.asset.write_bytes(data)
    release.seal()
    box.tenv("tofu", "install").fails("unpacks to more than 2048 MiB")


def test_an_archive_with_too_many_members(box, site):
    release = site.publish("tofu", "1.9.1", kinds=[".tar.gz"])
    release.asset.write_bytes(packed(release.asset.name, {str(n): b"" for n in range(1001)}))
    release.seal()
    box.tenv("tofu", "install").fails("is not among its first 1000 members")


@pytest.mark.parametrize(
    ("name", "size", "phrase"),
    [("big.tf", 2**26 + 1, "64 MiB"), (".opentofu-version", 2**20 + 1, "1 MiB")],
)
def test_a_huge_project_file(box, name, size, phrase):
    with (box.project / name).open("wb") as stream:
        stream.truncate(size)
    box.run("tofu", "plan").refused(f"{name} is larger than {phrase}")


def test_deep_modules_and_includes(box):
    box.put("tofu", "1.9.1")
    box.write(
        {f"m{n}/main.tf": calls(f"../m{n + 1}") for n in range(70)}
        | {"m70/main.tf": requires(">= 1")}
    )
    box.run("tofu", "plan", cwd="m0").refused("nested more than 64 deep")
    box.run("tofu", "plan", cwd="m6").ok()
    box.write({f"{n}.hcl": f'include {{ path = "{n + 1}.hcl" }}' for n in range(20)})
    box.write({"terragrunt.hcl": 'include { path = "0.hcl" }'})
    box.run("tf", "plan").refused("include each other over 16 deep")


def test_a_regular_expression_that_would_take_too_long(box):
    box.put("tofu", "1.7.0-alpha20231025-and-more-to-try")
    box.write({".opentofu-version": "latest:^((.*)*)*(.*)*!"})
    box.run("tofu", "plan").refused("did not finish in 2 seconds")


def test_a_regular_expression_that_would_take_too_much_memory(box):
    box.put("tofu", "1.9.1")
    box.write({".opentofu-version": "latest:((((){9999}){9999}){9999})x"})
    box.run("tofu", "plan").refused("multiply to more than 10,000", "simplify it")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        (".github/workflows/a.yml", "jobs:\n  terraform:\n    steps: "),
        (".gitlab-ci.yml", "terraform:\n  script: "),
        ("atlantis.yaml", "projects: []\nmore: "),
    ],
)
def test_yaml_takes_memory_in_proportion(box, name, start):
    """A value for every two bytes is the most that a file can hold."""
    size = 120_000
    box.write({name: f"{start}[{'a,' * (size // 2)}]", "main.tf": ""})
    project = Project(Context(World(box.env), str(box.root)).project_only(), str(box.project))
    evidence = Evidence(project, Notes())
    tracemalloc.start()
    try:
        assert not (evidence.of_ci or evidence.of_atlantis)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 10 * size < peak < 40 * size
