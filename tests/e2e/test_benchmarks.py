"""Keeps the benchmarks working. Each checks its contenders' results; no figure is judged here."""
import json
import subprocess
import sys

import pytest

from support.product import BUILD, ROOT

AREAS = sorted(path.name.removeprefix("bench_") for path in (BUILD / "bench").glob("bench_*") if path.is_file())
IN_A_GUEST = {"connectx", "netlink"}


# One at a time: several spin on two cores.
@pytest.mark.xdist_group("benchmarks")
@pytest.mark.parametrize("area", [pytest.param(area, marks=[pytest.mark.long] * (area in IN_A_GUEST))
                                  for area in AREAS])
def test_a_benchmark_runs_and_gives_figures(area, tmp_path):
    result = subprocess.run([sys.executable, ROOT / "bench/report.py", "--brief", "--json", tmp_path / "figures", area],
                            capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "figures").read_text())
