"""When a release was made."""

import json
from datetime import UTC, datetime

import pytest
from support.site import status

from tenv.errors import VerificationError
from tenv.install.releases import Releases
from tenv.resolve.context import Context
from tenv.tools import find_tool
from tenv.version import Version
from tenv.world import World

EARLY, LATE = datetime(2024, 2, 3, 4, 5, 6, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)


@pytest.fixture
def date_of(bare, site, monkeypatch):
    monkeypatch.setattr("os.environ", bare.env)

    def date_of(tool, version):
        with Releases(Context(World(bare.env))) as releases:
            return releases.date_of(find_tool(tool), Version.release(version))

    return date_of


def test_a_signed_release_has_its_signature_s_date_whatever_the_remote_says(site, date_of):
    release = site.publish("tofu", "1.9.1", date=LATE)
    site.dates = dict.fromkeys(site.dates, EARLY)
    assert date_of("tofu", "1.9.1") == LATE
    release.sums.write_bytes(release.sums.read_bytes() + b"\n")
    with pytest.raises(VerificationError):
        date_of("tofu", "1.9.1")


def test_an_unsigned_release_has_the_list_s_date_or_its_file_s_or_none(bare, site, date_of):
    site.publish("atmos", "1.200.0", date=LATE)
    site.publish("atmos", "1.201.0")
    assert [date_of("atmos", each) for each in ("1.200.0", "1.201.0")] == [LATE, None]
    bare.env["ATMOS_LIST_MODE"] = "api"
    listed = json.dumps([{"tag_name": "v1.200.0", "published_at": "2024-02-03T04:05:06Z"}])
    site.script("/", status(200, listed.encode(), ETag='"a"'), status(304))
    assert [date_of("atmos", "1.200.0") for _ in range(2)] == [EARLY, EARLY]


def test_a_mirror_keeps_the_date(bare, site, date_of):
    site.publish("atmos", "1.200.0", date=EARLY)
    bare.tenv("mirror", bare.top / "mirror", "atmos@1.200.0").ok()
    bare.env |= {"ATMOS_REMOTE": "", "TENV_MIRROR": str(bare.top / "mirror")}
    assert date_of("atmos", "1.200.0") == EARLY
