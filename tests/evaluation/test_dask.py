"""The study and the bootstrap on a real cluster of worker processes."""

import pandas as pd
import pytest
from click.testing import CliRunner

import pyhybridadmg as ha
from pyhybridadmg.cli import main

distributed = pytest.importorskip("distributed", reason="Dask is not installed")

TIMES = ["seconds", "cpu_seconds"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_study_gives_the_numbers_of_a_serial_run(client, tmp_path):
    design = {"p_values": [4, 6], "n_values": [], "graphs": 2}
    serial, before = ha.study(**design).table, tasks_done(client)
    remote = ha.study(tmp_path, executor=client, **design).table
    assert tasks_done(client) - before == len(serial) == 16
    assert set(remote.status) == {"ok"}
    pd.testing.assert_frame_equal(
        remote.drop(columns=TIMES), serial.drop(columns=TIMES), check_exact=True
    )


def test_the_command_takes_the_schedulers_address(client, tmp_path):
    options = ["--methods", "lrps_ges", "--p-values", "4", "--n-values", "", "--graphs", "3"]
    before = tasks_done(client)
    arguments = ["study", str(tmp_path), "--scheduler", client.scheduler.address, *options]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    assert tasks_done(client) - before == len(pd.read_csv(tmp_path / "runs.csv")) == 3


def test_the_bootstrap_gives_the_numbers_of_a_serial_run(client):
    rows = ha.simulate(p=5, n=200, seed=1).data
    serial, before = ha.bootstrap(rows, replicates=12, n_jobs=1), tasks_done(client)
    remote = ha.bootstrap(rows, replicates=12, executor=client)
    assert tasks_done(client) > before
    pd.testing.assert_frame_equal(remote.table(), serial.table(), check_exact=True)
