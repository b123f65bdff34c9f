"""DuckDB runs the manual's own recipes on what rdmascope exports."""
import json
import os
import subprocess

import pytest

from support.consumers import AWKWARD, record_awkward
from support.duckdb_tool import duckdb_fixture  # noqa: F401
from support.manual import listings
from support.product import BUILD, PATIENCE, rdmascope

pytestmark = pytest.mark.xdist_group("fleets")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, duckdb):
    """Four simulated hosts and this one, as Parquet."""
    directory = tmp_path_factory.mktemp("fleet")
    rdmascope("simulate", "incast", "--per-host", "--duration", "100ms", "-o", directory / "fleet.rsc")
    record_awkward(directory, "it's real.rsc")
    (recipe,) = listings("formats.md#parquet-and-sql", "bash")
    path = os.pathsep.join([str(BUILD), os.environ["PATH"], str(duckdb.program.parent)])
    subprocess.run(["bash", "-c", recipe], cwd=directory, env={**os.environ, "PATH": path}, check=True,
                   timeout=PATIENCE)
    return directory


def check_awkward_values(duckdb, directory, view):
    columns = ", ".join(f"{name}::VARCHAR AS {name}" for name in [*AWKWARD, "symbol_error", "sent_pkts"])
    mlx5, rxe = duckdb.query(f"{view} SELECT DISTINCT device, {columns} FROM frames WHERE NOT simulated ORDER BY 1",
                             directory)
    assert mlx5 == {"device": "mlx5_0", **{name: str(value) for name, value in AWKWARD.items()},
                    "symbol_error": None, "sent_pkts": None}
    assert (rxe["sent_pkts"], rxe["np_cnp_sent"]) == ("7", None)


def test_duckdb_loads_an_exported_csv_exactly(fleet, duckdb):
    rdmascope("export", fleet / "it's real.rsc", "--format", "csv", "-o", fleet / "run.csv")
    (view,) = listings("formats.md#csv", "sql")
    check_awkward_values(duckdb, fleet, view)
    times = [line.partition(",")[0] for line in (fleet / "run.csv").read_text().splitlines()[1:]]
    assert [row["t"] for row in duckdb.query(view + "SELECT time_ns::VARCHAR AS t FROM frames", fleet)] == times


def test_parquet_keeps_exact_totals_and_nulls_across_hosts_with_different_counters(fleet, duckdb):
    views = listings("formats.md#parquet-and-sql", "sql")[0]
    assert len(list(fleet.glob("*.parquet"))) == 5
    check_awkward_values(duckdb, fleet, views)


def test_the_queries_find_the_simulated_incast(fleet, duckdb):
    views, peaks, congestion = listings("formats.md#parquet-and-sql", "sql")
    episodes = json.loads((fleet / "fleet.rsc.truth.json").read_text())["episodes"]
    incasts = [episode for episode in episodes if episode["cause"] == "incast"]

    ports = duckdb.query(views + peaks, fleet)
    assert {port["host"] for port in ports} >= {"node1", "node2", "node3", "node4"}
    (receiver,) = [port for port in ports if port["host"] == incasts[0]["host"]]
    assert receiver["mean_gbps"] < 90 < receiver["peak_gbps"] <= 101

    worst = duckdb.query(views + congestion, fleet)[0]
    assert any(each["host"] in worst["hosts"] and
               each["start_ns"] // 10**6 <= worst["unix_ms"] <= each["end_ns"] // 10**6 for each in incasts)
