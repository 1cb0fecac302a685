"""Fixtures for the tests that run R. Each skips, with the reason, where its package is absent.

``PYHYBRIDADMG_REQUIRE_R=ggm,lavaan`` makes those packages' tests fail instead of skipping.
``pytest -m "not r"`` leaves out every live test.
"""

import os

import pytest

import r_bridge
from pyhybridadmg import BackendError
from r_bridge.calls import require

FIXTURES = {"r", "ggm", "pcalg", "lavaan"}


def pytest_configure(config):
    config.addinivalue_line("markers", "r: runs R")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if FIXTURES & set(getattr(item, "fixturenames", ())):
            item.add_marker("r")


def need(package):
    try:
        require(package)
    except BackendError as error:
        required = os.environ.get("PYHYBRIDADMG_REQUIRE_R")
        if required and package in ["base", *required.split(",")]:
            raise
        pytest.skip(
            f"live {'R' if package == 'base' else package} tests: {str(error).splitlines()[0]}"
        )


@pytest.fixture(scope="session")
def r():
    """The bridge, where R and rpy2 work."""
    need("base")
    return r_bridge


@pytest.fixture(scope="session")
def ggm():
    """The RICF half in R."""
    need("ggm")
    return r_bridge.backend("ricf")


@pytest.fixture(scope="session")
def pcalg():
    """The FCI half in R."""
    need("pcalg")
    return r_bridge.backend("fci")


@pytest.fixture(scope="session")
def lavaan():
    """The bridge, where lavaan loads."""
    need("lavaan")
    return r_bridge
