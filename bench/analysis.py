#!/usr/bin/python3
"""The shipped `analyze` on a fleet of busy ports, beside DuckDB computing only their rates' percentiles from Parquet.

It prints what Google Benchmark would. Meson fills in the paths.
"""
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, "@SOURCE@/tests")
import pytest  # noqa: E402
from support import duckdb_tool, product  # type: ignore[import]  # noqa: E402

BRIEF = "RDMASCOPE_BENCH_BRIEF" in os.environ
HOSTS, FRAMES, ROUNDS = (10, 400, 2) if BRIEF else (256, 4000, 3)
VALUES_A_HOST = 8 * FRAMES * 7  # Ports, frames and counters, all of which move.
PERCENTILES = """
    SELECT port, quantile_cont(rx, [0.5, 0.9, 0.99]) AS rx, quantile_cont(tx, [0.5, 0.9, 0.99]) AS tx
    FROM (SELECT port, (rx_bytes - lag(rx_bytes) OVER w) * 8e9 / (time_ns - lag(time_ns) OVER w) AS rx,
                       (tx_bytes - lag(tx_bytes) OVER w) * 8e9 / (time_ns - lag(time_ns) OVER w) AS tx
          FROM 'fleet.parquet' WINDOW w AS (PARTITION BY port ORDER BY time_ns))
    GROUP BY port ORDER BY port"""


def run(command: list[str], directory: Path) -> tuple[float, float]:
    """Its wall time in nanoseconds, and its peak memory in MiB. Its output is left in the file `output`."""
    with (directory / "output").open("w") as output:
        start = time.monotonic_ns()
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=directory, stdout=output).pid, 0)
        elapsed = time.monotonic_ns() - start
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return elapsed, usage.ru_maxrss / 1024


def ratio(key: str, rounds: list[tuple[float, float]]) -> dict[str, float]:
    ours, theirs = statistics.median(a for a, _ in rounds), statistics.median(b for _, b in rounds)
    return {key: statistics.median(a / b for a, b in rounds), f"{key}.ours": ours, f"{key}.baseline": theirs}


def beside_duckdb(directory: Path) -> dict[str, float]:
    try:
        duckdb = [str(shutil.which("duckdb") or duckdb_tool.install_from_conda_forge()), "-bail", "-json", "-c"]
    except pytest.skip.Exception as reason:
        print(f"analyze_vs_duckdb is left out: {reason}", file=sys.stderr)
        return {}
    run([*duckdb, "COPY (FROM 'fleet.csv') TO 'fleet.parquet'"], directory)
    rounds = [(run(product.command("analyze", "fleet"), directory)[0], run([*duckdb, PERCENTILES], directory)[0])
              for _ in range(ROUNDS)]
    theirs = [row["rx"][1] for row in json.loads((directory / "output").read_text())]
    ours = [port["rx"]["p90_bps"] for port in json.loads(product.rdmascope(
        "analyze", directory / "fleet", "--json").stdout)["ports"]]
    if len(ours) != 8 * HOSTS or any(abs(a / b - 1) > 0.05 for a, b in zip(ours, theirs, strict=True)):
        sys.exit("the contenders' percentiles differ")
    return ratio("analyze_vs_duckdb", rounds)


def alone(directory: Path) -> dict[str, float]:
    few = sorted((directory / "fleet").iterdir())[:round(HOSTS / 10)]
    scale, speeds, peaks = [], [], []
    for _ in range(ROUNDS):
        # Start-up would weigh ten times as much on the few, and so flatter the ratio.
        start_up, _ = run(product.command("--version"), directory)
        small, _ = run(product.command("analyze", *few), directory)
        large, peak = run(product.command("analyze", "fleet"), directory)
        scale.append(((large - start_up) / HOSTS / VALUES_A_HOST, (small - start_up) / len(few) / VALUES_A_HOST))
        speeds.append(HOSTS * VALUES_A_HOST / large * 1e9)
        peaks.append(peak)
    return ratio("analyze_scale_10x", scale) | {"analyze_values_per_second": statistics.median(speeds),
                                                "analyze_peak_mib": statistics.median(peaks)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder)
        (directory / "fleet").mkdir()
        run(["@BUILD@/bench/busy_fleet", "fleet", str(HOSTS), str(FRAMES)], directory)
        (directory / "output").rename(directory / "fleet.csv")
        figures = alone(directory) | beside_duckdb(directory)
    print(json.dumps({"benchmarks": [{"name": "analysis", **figures}]}))


if __name__ == "__main__":
    main()
