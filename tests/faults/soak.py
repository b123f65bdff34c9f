#!/usr/bin/python3
"""Runs an engine, an exporter and a recorder while devices and rings come and go, and checks that nothing grows.

    tests/faults/soak.py [MINUTES]
"""
import itertools
import os
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1])]
from support.bar_tree import RESET_STATUS, Nic  # noqa: E402
from support.product import dump, engine, rdmascope, running, wait_for  # noqa: E402
from support.prometheus import exporter  # noqa: E402
from support.sysfs_tree import SysfsTree  # noqa: E402

STEP = 0.5  # Seconds between changes: long enough for the engine to see each.
# A leak of one thing a round is far above these after a few minutes.
TOLERANCE = {"heap KiB": 1024, "descriptors": 2, "mappings": 8, "threads": 1}


def footprint(pid):
    process = Path(f"/proc/{pid}")
    return {"heap KiB": int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]),
            "descriptors": len(os.listdir(process / "fd")),
            "mappings": (process / "maps").read_text().count("\n"),
            "threads": len(os.listdir(process / "task"))}


def churn(tree, steady, ring, number):
    """One round. It yields after each change, and leaves the host as it found it."""
    device = tree.add_mlx5("fickle", {"np_cnp_sent": 5}, pci="0000:80:00.0")
    nic = Nic(tree.root, address="0000:81:00.2", rdma="irdma_fickle")
    yield
    device.set("np_cnp_sent", "N/A")
    nic.store(RESET_STATUS, 0xFFFFFFFF)
    yield
    device.rename("renamed")
    nic.store(RESET_STATUS, 0x10)
    yield
    victim = ring / "steady+1+sysfs.ring"
    os.truncate(victim, 0) if number % 2 else victim.unlink()
    steady.set("np_cnp_sent", number)
    yield
    device.remove()
    nic.remove()
    yield
    wait_for(lambda: any(path.stat().st_size for path in ring.glob(victim.name)), "a new ring")
    assert dump("--ring", ring, "--device", "steady", "--count", 1)
    yield


def soak(directory, seconds):
    """Each process's footprint after each round."""
    tree = SysfsTree(directory / "sys")
    steady = tree.add_mlx5("steady")
    Nic(tree.root)
    with ExitStack() as stack:
        run = stack.enter_context(engine(directory, "--sysfs-root", tree, "--period", "20ms"))
        serve = stack.enter_context(exporter(directory, "--ring", run.ring))
        record = stack.enter_context(running(directory, "record", "--ring", run.ring, "-o", directory / "soak.rsc",
                                             "--rotate-time", "30s", "--max-disk", "16M"))
        processes = {"run": run, "serve": serve, "record": record}
        samples = {name: [] for name in processes}
        end = time.monotonic() + seconds
        for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
            for _ in churn(tree, steady, run.ring, number):
                time.sleep(STEP)
            serve.scrape(lambda page: page.series)
            for name, process in processes.items():
                assert process.popen.poll() is None, f"{name} ended: {process.stderr[-2000:]}"
                samples[name].append(footprint(process.popen.pid))
        assert [process.stop() for process in (record, serve, run)] == [0, 0, 0]
    rdmascope("analyze", *directory.glob("soak.*.rsc"))
    return samples


def main():
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 20
    with tempfile.TemporaryDirectory() as directory:
        samples = soak(Path(directory), 60 * minutes)
    grown = []
    print(f"{len(samples['run'])} rounds in {minutes:g} minutes; the median of each quarter:")
    for (name, rounds), (measure, tolerance) in itertools.product(samples.items(), TOLERANCE.items()):
        bounds = [len(rounds) * quarter // 4 for quarter in range(5)]
        medians = [statistics.median_low(sample[measure] for sample in rounds[start:end])
                   for start, end in itertools.pairwise(bounds)]
        print(f"{name:8}{measure:12}" + "".join(f"{median:8}" for median in medians))
        if medians[3] > medians[1] + tolerance:  # The first quarter is the warm-up.
            grown.append(f"{name}: {measure}")
    return f"these grew: {', '.join(grown)}" if grown else 0


if __name__ == "__main__":
    sys.exit(main())
