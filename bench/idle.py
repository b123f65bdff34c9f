#!/usr/bin/python3
"""The share of a core that a default `run` takes on a tree of 256 idle devices.

It prints what Google Benchmark would. Meson fills in the path.
"""
import json
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, "@SOURCE@/tests")
from support import product, sysfs_tree  # type: ignore[import]  # noqa: E402

# Long enough for a reading of each device's state.
DEVICES, SECONDS = (20, 0.2) if "RDMASCOPE_BENCH_BRIEF" in os.environ else (256, 20)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(dir="/dev/shm") as rings:
        tree = sysfs_tree.SysfsTree(Path(folder) / "sys")
        for number in range(DEVICES):
            tree.add_mlx5(f"mlx5_{number}", pci=f"0000:{number:02x}:00.0")
        with product.engine(rings, "--sysfs-root", tree) as engine:
            if f"publishing {2 * DEVICES} streams" not in engine.stderr:
                sys.exit("the engine did not poll every device")
            time.sleep(SECONDS / 10)
            before, start = cpu_seconds(engine.popen.pid), time.monotonic()
            time.sleep(SECONDS)
            share = (cpu_seconds(engine.popen.pid) - before) / (time.monotonic() - start)
            threads = len(os.listdir(f"/proc/{engine.popen.pid}/task"))
    print(json.dumps({"benchmarks": [{"name": "idle", "idle_256_core_share": share, "idle_256_threads": threads}]}))


if __name__ == "__main__":
    main()
