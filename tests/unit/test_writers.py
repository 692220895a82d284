"""Who wrote a state or made a plan, from the bytes alone."""

import json
import random
import tracemalloc
import zipfile

import pytest
from support.binaries import reference
from support.states import archive, encrypted, plan, state

from tenv.formats import any_zip, plain_zip
from tenv.project.state import plans, state_file, writers
from tenv.tools import OPENTOFU, TERRAFORM
from tenv.version import Version
from tenv.world import World

MIB = 1024 * 1024
DECOY = {"terraform_version": "1.5.7", "value": 'provider["registry.opentofu.org/a/b"]'}


def case(content, expected):
    return pytest.param(content, expected, id=f"{expected}, {len(content)} bytes")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        case(state("1.9.1"), "version 1.9.1"),
        case(state("1.9.1", "tofu"), "OpenTofu 1.9.1"),
        case(state("1.9.1", "terraform"), "Terraform 1.9.1"),
        case(state("1.5.7", "tofu"), "Terraform 1.5.7"),
        case(state("1.11.5", "terraform"), "OpenTofu 1.11.5"),
        case(state("1.15.5"), "Terraform 1.15.5"),
        case(state("1.15.5", "tofu"), "OpenTofu 1.15.5"),
        case(state("1.10.0-rc1", "tofu").replace("\n", "\r\n"), "OpenTofu 1.10.0-rc1"),
        case(state("1.9.1", "tofu").encode("utf-16"), "OpenTofu 1.9.1"),
        case(state("1.9.1", "tofu").encode("utf-8-sig"), "OpenTofu 1.9.1"),
        case(json.dumps({"outputs": {"a": DECOY}, "terraform_version": "1.9.1"}), "version 1.9.1"),
        case(state("1.9.1", "tofu", attributes=3 * MIB), "OpenTofu 1.9.1"),
        case(state("1.9.1", "tofu", outputs=3 * MIB), "OpenTofu 1.9.1"),
        case(state("1.9.1", outputs=3 * MIB)[:-99], "damaged"),
        case(state("1.9.1")[:-3], "damaged"),
        case(state("../1.9.1"), "damaged"),
        case("[" * 100_000, "damaged"),
        case(encrypted(), "encrypted"),
        case(encrypted(MIB), "encrypted"),
        case("\n", "none"),
    ],
)
def test_a_states_writer(tmp_path, content, expected):
    path = tmp_path / "state"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    reading = state_file.read(World({}), str(path))
    assert str(reading.writer or reading.condition) == expected


def test_no_number_is_given_to_the_engine_that_lacks_it():
    tags = {OPENTOFU: "tags/opentofu.tsv", TERRAFORM: "tags/terraform-versions.txt"}
    for engine, name in tags.items():
        versions = list(filter(None, map(Version.release, reference(name).read_text().split())))
        assert len(versions) > 50
        assert {writers.identify(version, None, None).engine for version in versions} == {
            engine,
            None,
        }


def maker(tmp_path, content):
    (tmp_path / "plan").write_bytes(content)
    return plans.maker_of(World({}), str(tmp_path / "plan"))


def test_a_plans_maker(tmp_path):
    assert str(maker(tmp_path, plan("1.9.1", "tofu"))) == "OpenTofu 1.9.1"
    assert (
        str(maker(tmp_path, archive({"tfplan": "", "tfstate": state("1.0.3")})))
        == "Terraform 1.0.3"
    )
    assert maker(tmp_path, archive({"tfstate": state("1.0.3")})) is None


def test_a_zip_bomb_is_never_unpacked(tmp_path):
    huge = {"tfplan": "", "tfstate": state("1.9.8", outputs=16 * MIB)}
    many = huge | {f"{number:060000}": "" for number in range(100)}
    for members, method, expected in [
        (huge, zipfile.ZIP_DEFLATED, "Terraform 1.9.8"),
        (huge, zipfile.ZIP_BZIP2, "None"),
        (many, zipfile.ZIP_STORED, "None"),
    ]:
        content = archive(members, method)
        tracemalloc.start()
        try:
            assert str(maker(tmp_path, content)) == expected
            assert tracemalloc.get_traced_memory()[1] < 5 * MIB
        finally:
            tracemalloc.stop()


def test_the_quick_reader_of_archives_agrees_with_zipfile(tmp_path):
    chance, names, answered = random.Random(1), ("tfplan", "tfstate", "absent"), 0
    for _ in range(300):
        members = {name: chance.randbytes(chance.choice([0, 9, 9000])) for name in names[:2]}
        members |= {"tfconfig/é.tf": "x" * 9000}
        method = chance.choice([zipfile.ZIP_DEFLATED] * 3 + [zipfile.ZIP_STORED])
        content = archive(members, method)
        forms = [content] * 3 + [b"#" + content, content + b"#", content[: chance.randrange(200)]]
        (tmp_path / "plan").write_bytes(chance.choice(forms))
        with open(tmp_path / "plan", "rb", buffering=0) as stream:
            quick = plain_zip.starts(stream, names, 4096)
            assert quick in (None, any_zip.starts(stream.fileno(), names, 4096))
        answered += quick is not None
    assert 50 < answered < 250
