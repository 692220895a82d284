"""Version lists: real ones, the vendors' own hosts, rate limits and the cache."""

import json
import time
from urllib.parse import parse_qs

import pytest
from support.binaries import reference
from support.site import status

from tenv.remote import assets, formats
from tenv.remote.assets import Platform
from tenv.tools import find_tool
from tenv.version import Version

API = "/repos/gruntwork-io/terragrunt/releases"
REFS = "/gruntwork-io/terragrunt.git/info/refs"


def newest_stable(listing):
    return str(max(filter(listing.is_stable, listing.versions)))


@pytest.mark.parametrize(
    ("name", "reader", "latest"),
    [
        ("opentofu-api.json", formats.tofudl_index, "1.13.9"),
        ("opentofu-api-derived.json", formats.tofudl_index, "1.6.0"),
        ("github-opentofu-releases.json", formats.github_releases, "1.6.0"),
        ("github-terragrunt-releases.json", formats.github_releases, "1.2.2"),
        ("hashicorp-index.json", formats.hashicorp_index, "1.7.0"),
        ("artifactory.html", formats.html_page, "1.7.1"),
        ("git-info-refs-terragrunt-derived.bin", formats.git_refs, "1.1.3"),
    ],
)
def test_real_listings(name, reader, latest):
    assert newest_stable(reader(reference(f"listings/{name}").read_bytes())) == latest


@pytest.mark.parametrize(
    ("name", "tool", "latest"),
    [
        ("opentofu.tsv", "tofu", "1.12.6"),
        ("terragrunt.tsv", "tg", "1.1.3"),
        ("terramate.tsv", "tm", "0.17.2"),
        ("atmos.tsv", "at", "1.226.1"),
        ("terraform-versions.txt", None, "1.15.9"),
    ],
)
def test_real_tags(name, tool, latest):
    tags = [line.split()[0] for line in reference(f"tags/{name}").read_text().splitlines()]
    listing = formats.Listing(formats.parsed(tags))
    assert newest_stable(listing) == latest
    assert {assets.tag(find_tool(tool), version) for version in listing.versions if tool} <= set(
        tags
    )


@pytest.mark.parametrize(
    ("name", "tool", "version"),
    [
        ("terragrunt/terragrunt_1.2.1_SHA256SUMS", "tg", "1.2.1"),
        ("terraform/terraform_0.11.15_SHA256SUMS", "tf", "0.11.15"),
        ("terraform/terraform_1.15.8_SHA256SUMS", "tf", "1.15.8"),
        ("opentofu/tofu_1.6.0_SHA256SUMS", "tofu", "1.6.0"),
    ],
)
def test_we_can_name_every_download_in_real_checksum_files(name, tool, version):
    listed = {
        each
        for each in reference(name).read_text().split()[1::2]
        if not each.endswith((".deb", ".rpm", ".apk"))
    }
    assert listed <= {
        asset.name for asset in assets.all_assets(find_tool(tool), Version.release(version))
    }


@pytest.mark.parametrize(
    ("tool", "version", "platform", "expected"),
    [
        ("tm", "0.17.2", "linux_386", "terramate_0.17.2_linux_i386.tar.gz"),
        ("tm", "0.2.7", "windows_amd64", "terramate_0.2.7_win_x86_64.zip"),
        ("tm", "0.0.11", "darwin_arm64", "terramate_0.0.11_Darwin_arm64.tar.gz"),
        ("at", "1.200.0", "windows_arm64", "atmos_1.200.0_windows_arm64.exe"),
        ("tg", "0.93.5", "linux_aarch64", "terragrunt_linux_arm64"),
    ],
)
def test_asset_names_by_platform_and_version(tool, version, platform, expected):
    found = assets.assets_for(find_tool(tool), Version.release(version), Platform.parse(platform))
    assert [asset.name for asset in found] == [expected]


def serve_releases(site, tags, cap=None):
    """GitHub's paged API, and its git refs."""
    releases = [tag if isinstance(tag, dict) else {"tag_name": tag} for tag in tags]
    lines = [
        f"{'0' * 40} refs/tags/{each['tag_name']}\n" for each in releases if not each.get("draft")
    ]
    site.put(
        REFS,
        "001e# service=git-upload-pack\n0000"
        + "".join(f"{len(x) + 4:04x}{x}" for x in lines)
        + "0000",
    )

    def answer(reply):
        seen = reply.request_seen
        if seen.path not in (API, "/repositories/1/releases"):
            return False
        query = parse_qs(seen.query)
        page, size = int(query.get("page", [1])[0]), int(query["per_page"][0])
        headers = {"ETag": f'"{len(releases)}-{page}"'}
        if seen.headers.get("if-none-match") == headers["ETag"]:
            return reply.send(304, None)
        if cap and page * size > cap:
            return reply.send(422, b'{"message": "Only the first 1000 results are available."}')
        if page * size < len(releases):
            link = f"https://api.github.com/repositories/1/releases?per_page={size}&page={page + 1}"
            headers["Link"] = f'<{link}>; rel="next"'
        return reply.send(
            200, json.dumps(releases[(page - 1) * size : page * size]).encode(), headers
        )

    site.interfere = answer


def asked(site):
    return [request.host + request.path for request in site.requests if request.method != "CONNECT"]


def test_latest_ignores_odd_tags_drafts_and_pre_releases(box, vendors):
    odd = [
        "alpha2026010101",
        "tip-2026030301",
        "v1.0.0-rc1",
        {"tag_name": "v0.94.0", "draft": True},
    ]
    serve_releases(
        vendors, [*odd, {"tag_name": "v0.93.9", "prerelease": True}, "v0.93.3", "v0.9.9"]
    )
    vendors.publish("terragrunt", "0.93.3")
    box.tenv("tg", "install", "latest").ok()
    assert box.tenv("tg", "list-remote").out == "0.9.9\n0.93.3 (installed)\n0.93.9\n1.0.0-rc1\n"
    assert "github.com/gruntwork-io/terragrunt/releases/download/v0.93.3/SHA256SUMS" in asked(
        vendors
    )


def test_the_engines_are_listed_by_their_own_indexes(box, vendors):
    vendors.put("tofu/api.json", '{"versions": [{"id": "1.6.1"}, {"id": "1.10.0"}]}')
    vendors.put("terraform/index.json", '{"versions": {"1.9.8": {}, "1.9.8+ent": {}}}')
    assert box.tenv("tofu", "list-remote").out == "1.6.1\n1.10.0\n"
    assert box.tenv("tf", "list-remote", "--json").json() == [
        {"version": "1.9.8", "stable": True, "installed": False}
    ]
    assert asked(vendors) == [
        "get.opentofu.org/tofu/api.json",
        "releases.hashicorp.com/terraform/index.json",
    ]


def test_the_vendor_s_smaller_archive_is_preferred_and_no_api_is_asked(box, vendors):
    release = vendors.publish("terragrunt", "1.0.6", kinds=["", ".tar.gz"])
    box.tenv("tg", "install", "1.0.6", env={"TENV_GITHUB_TOKEN": "secret"}).ok()
    files = (release.sums, release.signature, release.assets[1])
    assert set(asked(vendors)) == {f"github.com{release.path}/{each.name}" for each in files}
    assert not any("authorization" in request.headers for request in vendors.requests)


def test_pages_are_followed_and_a_typed_command_revalidates(box, vendors):
    serve_releases(vendors, [f"v0.{minor}.0" for minor in range(250, 0, -1)])
    first = box.tenv("tg", "list-remote").ok()
    assert (first.out.count("\n"), len(asked(vendors))) == (250, 3)
    vendors.requests.clear()
    assert box.tenv("tg", "list-remote") == first
    assert (asked(vendors), vendors.requests[-1].headers["if-none-match"]) == (
        [f"api.github.com{API}"],
        '"250-1"',
    )


def test_past_the_result_cap_the_git_tags_fill_in(box, vendors):
    serve_releases(vendors, [f"v0.{minor}.0" for minor in range(1100, 0, -1)], cap=1000)
    assert box.tenv("tg", "list-remote").ok().out.count("\n") == 1100


@pytest.mark.parametrize(
    "refusal",
    [
        status(403, x_ratelimit_remaining="0", x_ratelimit_reset=str(int(time.time()) + 86400)),
        status(429, Retry_After="900"),
        status(403, b'{"message": "You have exceeded a secondary rate limit."}'),
    ],
)
def test_a_rate_limit_falls_back_to_git_tags_of_which_some_have_no_release(box, vendors, refusal):
    serve_releases(vendors, ["v0.93.4", "v0.93.3"])
    vendors.publish("terragrunt", "0.93.3")
    vendors.script(API, refusal)
    result = box.tenv("tg", "install", "latest").ok()
    assert "a rate limit; using the repository's git tags" in result.err
    assert "404 Not Found; trying the next release" in result.err
    assert box.installed("terragrunt") == ["0.93.3"]


def test_a_stale_copy_serves_when_the_network_fails_but_not_when_the_login_does(box, site):
    site.publish("tofu", "1.6.1")
    box.tenv("tofu", "list-remote").ok()
    site.interfere = status(503)
    result = box.tenv("tofu", "list-remote").ok()
    assert result.out == "1.6.1\n" and "using the stale list of OpenTofu from" in result.err
    site.interfere = status(401)
    box.tenv("tofu", "list-remote").fails("401")
    site.interfere = None
    next(box.home.rglob("lists/*.json")).write_text("[1")
    assert box.tenv("tofu", "list-remote") == (0, "1.6.1\n", "")


def test_auto_install_may_use_a_recent_copy_unless_nothing_in_it_fits(box, site):
    site.publish("tofu", "1.6.1")
    box.tenv("tofu", "list-remote").ok()
    site.publish_all("tofu", "1.6.2", "1.7.0")
    for request, expected in (("1.6", "1.6.1"), ("1.7", "1.7.0")):
        env = {"TENV_AUTO_INSTALL": "1", "TOFUENV_TOFU_VERSION": request}
        assert box.run("tofu", env=env).ok().out == f"OpenTofu v{expected}\n"


def test_a_page_with_no_versions_is_not_taken_for_an_empty_list(box, httpserver):
    httpserver.expect_request("/atmos/cloudposse/atmos/releases/download/").respond_with_data(
        "<a href='/login'>Sign in</a>"
    )
    remote = httpserver.url_for("/atmos").replace("localhost", "127.0.0.1")
    result = box.tenv("at", "install", "1.200", env={"ATMOS_REMOTE": remote})
    result.fails(f"could not read the list at {remote}/cloudposse/atmos/releases/download/")
    httpserver.check()


def test_an_exact_version_installs_when_the_list_is_a_404(box, site):
    site.publish("terraform", "1.9.8")
    site.script("/terraform/", status(404))
    box.tenv("tf", "install", "1.9.8").ok()
    assert not any(path.endswith(("/", ".json")) for path in site.paths)
    box.tenv("tf", "install", "1.9").fails("/terraform/ answered 404")
