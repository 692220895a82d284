"""The fuzzer's targets on inputs that are too large or too rare for it to find soon."""

import gzip
import tarfile

import pytest
from support import fuzz_targets as targets

from tenv.errors import TenvError
from tenv.install import unpack
from tenv.remote.assets import Asset

HUGE_NUMBER = b"9" * 5000


@pytest.mark.parametrize(
    ("target", "data"),
    [
        (targets.hcl, b'{"required_version": ' + b"[" * 100_000),
        (targets.hcl, b'{"terraform": {"required_version": ' + HUGE_NUMBER + b"}}"),
        (targets.hcl, b'module "m" { source = "./\\u0000" }'),
        (targets.hcl, b'{"module": {"m": {"source": "./\\ud800"}}}'),
        (targets.unit, b'include { path = "\\u0000" }\nterraform { source = "\\ud800" }'),
        (targets.unit, b"terraform_binary = local" + b".a" * 20_000),
        (targets.pin, b"1." + HUGE_NUMBER + b".0"),
        (targets.pin, b"latest:" + b"(" * 500),
        (targets.pin, b"latest:a{99999999999999999999}"),
        (targets.pin, b"terraform = " + b"[" * 100_000),
        (targets.own_files, b"format = " + HUGE_NUMBER),
        (targets.own_files, b"requires_tenv = '==" + HUGE_NUMBER + b"'"),
        (targets.listing, b"[" * 100_000),
        (targets.listing, b"-001"),
        (targets.listing, b"<a>" * 20_000 + b"&#" + HUGE_NUMBER + b";"),
    ],
    ids=lambda value: getattr(value, "__name__", None) or ascii(value[:30]),
)
def test_a_reader_may_refuse_but_never_crashes(target, data):
    assert target(data) is None


def tar_with(**fields):
    info = tarfile.TarInfo("tofu")
    for name, value in fields.items():
        setattr(info, name, value)
    return gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(2048))


@pytest.mark.parametrize(
    "fields",
    [
        {"type": tarfile.SYMTYPE, "linkname": "/etc/passwd"},
        {"type": tarfile.LNKTYPE, "linkname": "../../outside"},
        {"type": tarfile.GNUTYPE_LONGNAME, "size": 2**40},
        {"type": tarfile.XHDTYPE, "size": 2**40},
        {"name": "other", "size": -1024},
        {"name": "other", "size": 2**50},
        {"size": 10_000},
    ],
)
def test_a_hostile_tar_is_refused(tmp_path, fields):
    (tmp_path / "archive").write_bytes(tar_with(**fields))
    with pytest.raises(TenvError, match="cannot unpack"):
        unpack.extract(
            str(tmp_path / "archive"),
            "",
            Asset("a", ".tar.gz", "tofu", None),
            str(tmp_path / "out"),
        )
    assert not (tmp_path / "out").is_symlink()
