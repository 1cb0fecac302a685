import os
import subprocess
import sys

import pytest

import pyhybridadmg as ha
from pyhybridadmg.backends import NATIVE, Mixed, fci_half, resolve


class MyFitter:
    name = "mine"

    def __init__(self):
        self.versions = {"mine": "7"}

    def ricf(self, *problem, **settings):
        return NATIVE.ricf(*problem, **settings)


def test_an_object_with_one_half_gets_the_native_other():
    mine = MyFitter()
    for backend in (resolve(mine), resolve(Mixed(ricf=mine))):
        assert (backend.fci, backend.ricf) == (NATIVE, mine)
        assert backend.name == "fci: native, ricf: mine"
        assert backend.versions["mine"] == "7"
        assert {"pyhybridadmg", "numba"} < set(backend.versions)


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("julia", "choose from 'native', 'auto', 'r'"),
        (None, "an fci or a ricf"),
        (Mixed(fci=3), "no fci"),
    ],
)
def test_what_is_no_backend_is_refused(backend, message):
    with pytest.raises(ha.SettingError, match=message):
        resolve(backend)


def test_a_missing_half_is_not_replaced_when_it_is_the_one_asked_for():
    with pytest.raises(ha.SettingError, match="no fci method"):
        fci_half(MyFitter())


def test_auto_falls_back_where_r_explains_itself(tmp_path):
    script = """
import pyhybridadmg as ha
from pyhybridadmg.backends import resolve
print(resolve("auto").name)
try:
    resolve("r")
except ha.BackendError as error:
    print(error)
"""
    env = os.environ | {"R_HOME": str(tmp_path)}
    lines = subprocess.check_output([sys.executable, "-c", script], env=env, text=True).splitlines()
    assert lines[:2] == ["native", f"R_HOME is {tmp_path}, which holds no bin/R."]


def test_auto_takes_r_where_it_works(ggm):
    backend = resolve(Mixed(ricf="auto"))
    assert backend.name == "fci: native, ricf: r"
    assert {"R", "ggm"} < set(backend.versions)
