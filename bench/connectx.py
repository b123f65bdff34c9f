#!/usr/bin/python3
"""How a default `run` spends firmware commands, on the emulated ConnectX under the kernel's own drivers.

It starts itself again inside the guest, and prints what Google Benchmark would. Meson fills in the path.
"""
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

sys.path[:0] = ["@SOURCE@/tests", "@SOURCE@/tests/lab", "@SOURCE@/tests/lab/guest"]
import budget  # type: ignore[import]  # noqa: E402
from card import Card  # type: ignore[import]  # noqa: E402
from machine import Guest  # type: ignore[import]  # noqa: E402
from support import cache, product, prometheus  # type: ignore[import]  # noqa: E402

BRIEF = "RDMASCOPE_BENCH_BRIEF" in os.environ
SECONDS = 2 if BRIEF else 20
# Only the newest kernel has fwctl.
KEYS = {"6.12": "connectx"} if BRIEF else {"6.12": "connectx", "newest": "connectx_fwctl"}

Figures = dict[str, float]


def measure_engine(card: Any, directory: Path, key: str) -> Figures:
    run = budget.run_engine(card, directory, SECONDS)
    fast = [frame for frame in run.frames if frame["stream"] == "mlx5_0/1/devx"]
    congestion: list[Any] = list(filter(budget.reads_congestion, run.commands))
    pause: list[Any] = list(filter(budget.reads_pause, run.commands))
    if len(fast) < 2 or fast[-1]["values"]["np_cnp_sent"] <= fast[0]["values"]["np_cnp_sent"]:
        sys.exit("the fast stream did not count the card's CNPs")
    period = budget.median_interval(congestion)
    read = statistics.median(frame["read_ns"] for frame in fast) / 1e9
    served = sum(map(budget.serves_fast_stream, run.commands))
    figures = {f"{key}_fast_commands": served / len(run.commands),
               f"{key}_period_vs_read": period / read,
               f"{key}_period_vs_read.ours": period * 1e9,
               f"{key}_period_vs_read.baseline": read * 1e9,
               f"{key}_commands_per_frame": served / len(congestion)}
    if pause:
        figures[f"{key}_pause_vs_cnp_period"] = len(congestion) / len(pause)
    return figures


def measure_peers(card: Any, directory: Path, key: str) -> Figures:
    """One reading of congestion, traffic and pause takes `rdma statistic` and `ethtool -S`, or node_exporter."""

    def count(read: Callable[[], object]) -> float:
        counts = []
        for _ in range(1 if BRIEF else 5):
            with card.logged() as commands:
                read()
            counts.append(len(commands))
        return min(counts)  # The driver sends commands of its own now and then.

    function = card.functions[0]
    figures = {f"{key}_commands_rdma_statistic": count(function.rdma_statistic),
               f"{key}_commands_ethtool": count(function.ethtool)}
    if not BRIEF:
        with prometheus.node_exporter(directory, "/sys") as scrape:
            figures[f"{key}_commands_node_exporter"] = count(scrape)
    return figures


def main() -> None:
    if "RDMASCOPE_IN_GUEST" in os.environ:
        product.PATIENCE = 600
        card, key = Card(), sys.argv[1]
        with tempfile.TemporaryDirectory(dir="/run") as folder:
            print(json.dumps(measure_engine(card, Path(folder), key) | measure_peers(card, Path(folder), key)))
        return
    results = []
    for series, key in KEYS.items():
        with tempfile.TemporaryDirectory() as folder:
            guest = Guest(series, Path(folder), connectx="single")
            try:
                if guest.run(f"{Path(__file__).resolve()} {key}") != 0:
                    sys.exit(guest.read("stderr"))
                results.append({"name": key} | json.loads(guest.read("stdout")))
            except cache.Unavailable as error:
                print(f"{key} is left out: {error}", file=sys.stderr)
    print(json.dumps({"benchmarks": results}))


if __name__ == "__main__":
    main()
