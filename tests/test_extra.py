"""The clouds' readers with only what install.sh gives them. The tests' environment has more."""

import re
from pathlib import Path

import pytest
from support.binaries import posix_only
from support.box import SCRIPTS, Box
from test_backends import (  # noqa: F401  (pytest collects them here too)
    box,
    dead,
    moto,
    s3,
    secure,
    server,
    test_a_customers_key_goes_with_the_request,
    test_azure_against_its_emulator,
    test_gcs_against_its_emulator,
    test_gcs_takes_the_engines_credentials,
    test_s3_heeds_workspaces_profiles_roles_and_endpoints,
)
from test_real_backends import (  # noqa: F401
    cluster,
    postgres,
    test_kubernetes_logins,
    test_pg_variables_and_faults,
)

pytestmark = posix_only


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    maker = Box(tmp_path_factory.mktemp("extra"))
    maker.reach_the_index(tmp_path_factory.getbasetemp())
    maker.put_on_path("uv", SCRIPTS / "uv")
    maker.run(Path(__file__).parents[1] / "install.sh").ok()
    return next((maker.root / "environments").iterdir())


@pytest.fixture(autouse=True)
def installed_tenv(environment, monkeypatch):
    monkeypatch.setattr("support.box.TENV", environment / "bin/tenv")


def test_botocore_keeps_just_the_services_that_hold_state_or_give_credentials(environment):
    """If this fails after a new botocore, correct requirements/aws-services."""
    [botocore] = environment.glob("lib/*/site-packages/botocore")
    chain = (botocore / "credentials.py").read_text() + (botocore / "tokens.py").read_text()
    called = set(re.findall(r"(?:client_creator|create_\w*client)\([\s\w.,]*['\"]([\w-]+)", chain))
    assert {path.name for path in botocore.glob("data/*") if path.is_dir()} == called | {"s3"}
