"""`lock`, `state`, `upgrade` and `migrate` see every workspace of a root."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support import backends, teams
from support.backends import cloud, hcp_workspace
from support.states import backend, encrypted, record, state, workspaces
from support.teams import commands_in, entries, follow, marks, root

DISPUTED = ["disputed", "version"]


@pytest.fixture
def box(box, site, authority):
    site.publish_all("terraform", *teams.RELEASES, "1.9.5")
    site.publish_all("tofu", "1.6.2", "1.11.5")
    box.put("terraform", *teams.RELEASES)
    box.put("tofu", "1.11.5")
    box.write({"app/main.tf": root("app")})
    authority.cert_pem.write_to_path(box.top / "ca.pem")
    box.env |= {"SSL_CERT_FILE": str(box.top / "ca.pem"), "AWS_EC2_METADATA_DISABLED": "true"}
    return box


def keep(box, **states):
    for name, text in states.items():
        folder = "" if name == "default" else f"terraform.tfstate.d/{name}/"
        box.write({f"app/{folder}terraform.tfstate": text})


class Bucket:
    """S3, with one key on each page of a listing."""

    def __init__(self, box, server):
        self.server = server
        server.files["/states"] = self._page
        settings = {"bucket": "states", "key": "app", "region": "us-east-1", "endpoint": server.url}
        settings |= {"access_key": "a", "secret_key": "hunter2"}
        self.settings = settings
        box.write({"app/backend.tf": backend("s3", **settings)})

    def keep(self, **states):
        self.server.files |= {f"/states/env:/{name}/app": text for name, text in states.items()}

    def _page(self, request):
        start = int(parse_qs(urlsplit(request.path).query).get("continuation-token", [0])[0])
        keys = sorted(path[8:] for path in self.server.files if path.startswith("/states/"))
        return 200, backends.s3_listing(
            keys[start : start + 1], start + 1 if keys[start + 1 :] else ""
        )


@pytest.fixture
def bucket(box):
    with backends.Server() as server:
        server.missing = backends.NO_SUCH_KEY
        yield Bucket(box, server)


@pytest.mark.parametrize("selected", [None, "dev", "prod", "new"])
def test_lock_takes_the_highest_whichever_is_selected_and_names_the_others(box, selected):
    keep(box, dev=state("1.9.8"), prod=state("1.5.7"), test=state("1.9.5"))
    said = box.tenv("lock", env={"TF_WORKSPACE": selected}).ok().err
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.9.8"}}, {"app": DISPUTED})
    assert said.splitlines()[0] == (
        "tenv: warning: Terraform 1.5.7 wrote the state of app (prod), but the lock has "
        "Terraform 1.9.8 (from its state), so that stays unconfirmed"
    )
    assert box.version_of("terraform", "apply", cwd="app", env={"TF_WORKSPACE": "dev"})
    refusal = box.run("terraform", "apply", cwd="app", env={"TF_WORKSPACE": "prod"})
    refusal.refused("only a guess", "to move every workspace to this state's version")
    assert "app (dev)" in follow(box, refusal, 0, "--dry-run").err
    keep(box, prod=state("1.9.8"))
    box.tenv("lock").ok()
    assert marks(box) == {}


EMPTY = json.dumps(json.loads(state("1.15.5")) | {"outputs": {}, "resources": []})
UNINDENTED = json.dumps(json.loads(state("1.9.1", "terraform")), separators=(",", ":"))


@pytest.mark.parametrize(
    ("states", "entry", "mark"),
    [
        ({"dev": state("1.9.5"), "prod": state("1.9.8")}, {"terraform": "1.9.8"}, None),
        ({"default": EMPTY, "prod": state("1.5.7")}, {"terraform": "1.5.7"}, None),
        ({"new": EMPTY, "prod": state("1.5.7")}, {"terraform": "1.15.5"}, DISPUTED),
        ({"dev": state("1.6.2"), "prod": state("1.5.7")}, {"terraform": "1.6.2"}, DISPUTED),
        ({"dev": state("1.9.8"), "prod": UNINDENTED}, {"terraform": "1.9.8"}, DISPUTED),
        ({"dev": state("1.9.8"), "prod": "{"}, {"terraform": "1.9.8"}, DISPUTED),
        ({"dev": state("1.11.5"), "prod": encrypted()}, {"tofu": "1.11.5"}, DISPUTED),
    ],
    ids=["patches", "empty-default", "empty-other", "no-engine", "layout", "damaged", "encrypted"],
)
def test_when_workspaces_confirm_an_entry(box, states, entry, mark):
    keep(box, **states)
    box.tenv("lock").ok()
    assert (entries(box)["app"], marks(box).get("app")) == (entry, mark)


ATLANTIS = """projects:
  - {dir: app, workspace: dev, terraform_version: 1.9.8}
  - {dir: app, workspace: prod, %s}
"""


def test_two_atlantis_projects_of_one_directory_make_a_guess(box):
    box.write({"atlantis.yaml": ATLANTIS % "terraform_version: 1.5.7"})
    assert "atlantis.yaml:3 names 1.5.7; the higher is locked" in box.tenv("lock").ok().err
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.9.8"}}, {"app": ["version"]})
    keep(box, dev=state("1.9.8"))
    box.tenv("lock").ok()
    assert marks(box) == {"app": DISPUTED}


@pytest.mark.parametrize("source", ["states", "atlantis"])
def test_two_engines_in_one_root_are_a_question(box, source):
    box.write({"app/.terraform.lock.hcl": 'provider "registry.opentofu.org/hashicorp/null" {}'})
    if source == "states":
        keep(box, dev=state("1.9.8"), prod=state("1.11.5"))
        cause = "workspace dev has Terraform, and workspace prod has OpenTofu"
    else:
        keep(box, dev=state("1.9.8"))
        box.write({"atlantis.yaml": ATLANTIS % "terraform_distribution: opentofu"})
        cause = "atlantis.yaml:2 has Terraform, and atlantis.yaml:3 has OpenTofu"
    refusal = box.tenv("lock").fails(f"the engine of app is unclear ({cause})")
    box.tenv(*next(each for each in commands_in(refusal.err) if "terraform" in each)).ok()
    assert entries(box) == {"app": {"terraform": "1.9.8"}} and "version" in marks(box)["app"]
    if source == "states":
        box.run("terraform", "apply", cwd="app", env={"TF_WORKSPACE": "prod"}).refused("a guess")
        box.tenv("lock").ok()
        assert marks(box) == {"app": DISPUTED}


def test_state_has_a_line_for_each_workspace_and_one_row_for_each_root(box):
    keep(box, dev=state("1.9.8"), prod=state("1.5.7"))
    box.write({"app/terraform.tfstate.d/.DS_Store": "", "app/.terraform/environment": "prod"})
    assert {each["change"] for each in box.tenv("state", "--json").ok().json()[0]["workspaces"]} == {None, "same"}  # fmt: skip
    box.write({"app/.terraform-version": "1.9.8"})
    assert box.tenv("state").ok().out.splitlines() == [
        "ROOT  BACKEND  WRITTEN BY       WOULD RUN        CHANGE   WORKSPACE",
        "app   local    no state         terraform 1.9.8  -        default",
        "app   local    terraform 1.9.8  terraform 1.9.8  same     dev",
        "app   local    terraform 1.5.7  terraform 1.9.8  upgrade  prod",
    ]
    [row] = box.tenv("state", "--json").ok().json()
    prod = {"workspace": "prod", "status": "found", "engine": "terraform", "version": "1.5.7"}
    assert row["workspaces"][2] == prod | {"change": "upgrade", "error": None}
    assert row.items() >= row["workspaces"][2].items()


def test_a_listing_is_followed_to_its_last_page(box, bucket):
    bucket.keep(a=state("1.5.7"), b=state("1.5.7"), z=state("1.9.8"))
    bucket.server.files["/states/env:/other/dns"] = state("1.15.5")
    assert list(workspaces(box)["app"]) == ["default", "a", "b", "z"]
    assert "app (a), app (b)" in box.tenv("lock", "--remote").ok().err
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.9.8"}}, {"app": DISPUTED})
    assert "is up to date" in box.tenv("lock").ok().err


@pytest.mark.parametrize("answer", [(403, ""), (200, "<html>"), (200, backends.s3_listing([], 1))])
def test_where_listing_fails_the_selected_one_counts(box, bucket, answer):
    bucket.keep(dev=state("1.9.8"), prod=state("1.5.7"))
    bucket.server.files["/states"] = lambda _: answer
    for command in ("state", "lock"):
        said = box.tenv(command, "--remote", env={"TF_WORKSPACE": "prod"}).ok().err
        assert "only the selected workspace of app is read, since the others cannot be" in said
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.5.7"}}, {"app": DISPUTED})
    bucket.server.files["/states/app"] = state("1.6.6")  # `default` may well be the only one
    box.tenv("lock", "--remote").ok()
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.6.6"}}, {})


def test_a_migration_is_judged_by_every_workspace(box, bucket):
    bucket.keep(dev=state("1.9.8"), prod=state("1.5.7"))
    box.tenv("lock", "--remote").ok()
    settings = record("s3", **bucket.settings)
    box.write({"app/.terraform/terraform.tfstate": settings, "app/.terraform/environment": "dev"})
    assert box.version_of("terraform", "apply", cwd="app") == "Terraform v1.9.8"
    box.run("terraform", "init", "-force-copy", cwd="app").refused(
        "1.5.7 wrote s3://states/env:/prod/app"
    )


def test_a_workspace_that_cannot_be_read_leaves_a_guess_and_no_failure(box, bucket):
    bucket.keep(dev=state("1.9.8"), prod=lambda _: (403, ""))
    assert "403" in workspaces(box)["app"]["prod"]
    assert "s3 state of app (prod) gives no version" in box.tenv("lock", "--remote").ok().err
    assert (entries(box), marks(box)) == ({"app": {"terraform": "1.9.8"}}, {"app": DISPUTED})


def test_upgrade_and_migrate_name_the_workspaces_that_take_another_step(box, bucket):
    box.write({"app/.terraform-version": "1.6.6"})
    bucket.keep(dev=state("1.15.5"), test=state("1.6.6"), prod=state("1.5.7"))
    assert "wrote" not in box.tenv("upgrade", "--to", "1.9.8", "--dry-run").ok().err
    assert bucket.server.requests == []
    said = box.tenv("upgrade", "--to", "1.9.8", "--dry-run", "--remote").ok().err
    assert said.splitlines()[1:3] == [
        "tenv: warning: Terraform 1.15.5 wrote the state of app (dev), and the next apply takes it down to Terraform 1.9.8",
        "tenv: warning: Terraform 1.5.7 wrote the state of app (prod), and the next apply takes it to Terraform 1.9.8",
    ]
    assert "(test)" not in said
    (box.project / "app/backend.tf").unlink()
    keep(box, prod=state("1.5.7"))
    said = box.tenv("migrate", "app", "--to", "tofu@1.11.5").ok().err
    assert "workspace prod, and the next apply takes it to OpenTofu 1.11.5" in said


def test_hcp_lists_by_prefix_and_by_tags_through_its_rate_limit(box, authority):
    tags = {"app-dev": "a", "app-prod": "a", "my-app-x": "b", "app-old": "c"}
    limited = iter([True] * 5)

    def listing(request):
        if next(limited, False):
            return 429, ""
        query = {name: value for name, [value] in parse_qs(urlsplit(request.path).query).items()}
        names = [name for name in tags if query.get("search[name]", "") in name]
        wanted = query.get("filter[tagged][0][value]") or query.get("search[tags]")
        names = [name for name in names if wanted in (None, tags[name])]
        names = names[1:] if query.get("filter[project][id]") == "prj-1" else names
        page = int(query["page[number]"])
        following = {"pagination": {"next-page": page + 1 if names[page:] else None}}
        return 200, {"data": [{"attributes": {"name": names[page - 1]}}], "meta": following}

    with backends.Server(authority) as server:
        for name, version in zip(tags, ("1.9.8", "1.5.7", "1.15.5", "1.6.6"), strict=True):
            hcp_workspace(server, name, version)
        server.files["/api/v2/organizations/acme/workspaces"] = listing
        server.files["/api/v2/organizations/acme/projects"] = {"data": [{"id": "prj-1", "attributes": {"name": "p"}}]}  # fmt: skip
        blocks = {"app": 'tags = ["a"]', "map": 'tags = { k = "b" }', "project": 'tags = ["a"]\n project = "p"\n'}  # fmt: skip
        box.write({f"{name}/cloud.tf": cloud(server.host, text) for name, text in blocks.items()})
        box.write({"prefix/a.tf": cloud(server.host, 'prefix = "app-"').replace("cloud", 'backend "remote"')})  # fmt: skip
        box.write(
            {".terraformrc": f'credentials "{server.host}" {{ token = "hunter2" }}'}, box.home
        )
        assert workspaces(box) == {
            "app": {"app-dev": "terraform 1.9.8", "app-prod": "terraform 1.5.7"},
            "map": {"my-app-x": "terraform 1.15.5"},
            "prefix": {
                "dev": "terraform 1.9.8",
                "old": "terraform 1.6.6",
                "prod": "terraform 1.5.7",
            },
            "project": {"app-prod": "terraform 1.5.7"},
        }
        box.tenv("lock", "--remote", env={"TF_WORKSPACE": "my-app-x"}).ok()
    assert entries(box)["app"] == {"terraform": "1.9.8"} and list(marks(box)) == ["app", "prefix"]


def test_a_long_error_widens_no_other_row_of_state(box, bucket):
    bucket.keep(dev=state("1.9.8"), prod=state("1.9.8"))
    bucket.server.files["/states/env:/prod/app"] = lambda _: (403, "")
    box.write({".terraform-version": "1.9.8"})
    *others, failed = box.tenv("state", "--remote").out.splitlines()
    assert max(map(len, others)) < 80 and " prod: " in failed and "403" in failed
