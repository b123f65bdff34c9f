#!/usr/bin/python3
"""The time to read eight ports' counters/ files, over that of node_exporter's infiniband collector for the same.

Each reports its own time, so HTTP is in neither. It prints what Google Benchmark would. Meson fills in the path.
"""
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, "@SOURCE@/tests")
from support import product, prometheus, sysfs_tree  # type: ignore[import]  # noqa: E402

KEY = "sysfs_vs_node_exporter"
PORTS = 8
WORDS = 230_539_874_932_483
ROUNDS = 2 if "RDMASCOPE_BENCH_BRIEF" in os.environ else 101


def measure(directory: Path) -> list[tuple[float, float]]:
    """Ours and theirs in nanoseconds, round by round."""
    tree = sysfs_tree.SysfsTree(directory / "sys")
    traffic = dict.fromkeys(sysfs_tree.PMA_TRAFFIC + sysfs_tree.PMA_CASTS, WORDS)
    counters = sysfs_tree.zeros(sysfs_tree.PMA_ERRORS) | traffic
    for number in range(PORTS):
        tree.add(f"mlx5_{number}", sysfs_tree.port(counters), fw_ver="28.41", board_id="MT_838", hca_type="MT4129")
    rounds = []
    with prometheus.node_exporter(directory, tree) as scrape:
        with product.engine(directory, "--sysfs-root", tree, "--period", "10ms", "--no-telemetry") as engine:
            for _ in range(ROUNDS):
                frames = product.dump("--ring", engine.ring, "--count", 1)
                page = scrape()
                theirs = [value for _, value in page.all("node_infiniband_port_data_received_bytes_total")]
                if [frame["values"] for frame in frames] != [counters] * PORTS or theirs != [4 * WORDS] * PORTS:
                    sys.exit("a contender did not read the counters")
                seconds = page("node_scrape_collector_duration_seconds", collector="infiniband")
                rounds.append((sum(frame["read_ns"] for frame in frames), float(seconds) * 1e9))
    return rounds


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        rounds = measure(Path(directory))
    low, median, high = statistics.quantiles(ours / theirs for ours, theirs in rounds)
    our_time, their_time = map(statistics.median, zip(*rounds))
    print(json.dumps({"benchmarks": [{"name": KEY, KEY: median, f"{KEY}.q1": low, f"{KEY}.q3": high,
                                      f"{KEY}.ours": our_time, f"{KEY}.baseline": their_time}]}))


if __name__ == "__main__":
    main()
