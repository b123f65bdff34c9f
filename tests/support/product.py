"""Runs the built rdmascope as a user would."""
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RDMASCOPE_BUILD", ROOT / "build")).resolve()
RDMASCOPE = BUILD / "rdmascope"
PATIENCE = 60  # Seconds. Only a failing test waits this long.


def command(*args):
    return [str(RDMASCOPE), *map(str, args)]


def rdmascope(*args, status=0, **options):
    """Runs a command to its end and checks its exit status."""
    result = subprocess.run(command(*args), capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == status, f"exit status {result.returncode}: {result.stderr}"
    return result


def dump(*args, **options):
    """The frames that `dump` prints."""
    return [json.loads(line) for line in rdmascope("dump", "--format", "jsonl", *args, **options).stdout.splitlines()]


def wait_for(condition, what, pause=0.01):
    """The first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
    return result


class Process:
    """A running command whose output goes to files, so that it never blocks on a test."""

    def __init__(self, directory, args, wrapper=(), **options):
        stem = Path(directory) / f"{args[0]}-{time.monotonic_ns()}"
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen([*wrapper, *command(*args)], stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                                          **options)
        self._frames, self._offset = [], 0

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def frames(self):
        """The frames that a `dump --format jsonl` has printed so far."""
        with self._out.open("rb") as out:
            out.seek(self._offset)
            lines = out.read().rpartition(b"\n")[0]
        if lines:
            self._offset += len(lines) + 1
            self._frames += map(json.loads, lines.split(b"\n"))
        return self._frames

    def wait_for(self, condition, what):
        def check():
            ended = self.popen.poll() is not None
            result = condition()
            assert result or not ended, f"it ended while waiting for {what}: {self.stderr}"
            return result

        return wait_for(check, what)

    def wait_for_frame(self, matches, what, after=0):
        """The first frame from index `after` on for which `matches` is true."""
        return self.wait_for(lambda: next(filter(matches, self.frames()[after:]), None), what)

    def stop(self, how=signal.SIGTERM):
        """Sends a signal and returns the exit status."""
        self.popen.send_signal(how)
        return self.popen.wait(PATIENCE)


@contextmanager
def running(directory, *args, **options):
    process = Process(directory, args, **options)
    try:
        yield process
    finally:
        process.popen.terminate()
        try:
            process.popen.wait(10)
        except subprocess.TimeoutExpired:
            process.stop(signal.SIGKILL)


@contextmanager
def engine(directory, *args, **options):
    """`rdmascope run`, once it is publishing. Its rings are in `.ring`."""
    ring = Path(directory) / "rings"
    with running(directory, "run", "--ring", ring, *args, **options) as process:
        process.ring = ring
        process.wait_for(lambda: "publishing" in process.stderr, "the engine to start")
        yield process


def announced(process):
    """The periods that an engine has logged, each with its stream's `name`, its `read_time` and `why`; in seconds."""
    units = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60}
    pattern = r"(?m)^rdmascope: ((\S+): .*every ([\d.]+) (\w+)(?: \((.*)\))?.*; a read takes ([\d.]+) (\w+))"
    return [SimpleNamespace(line=line, name=name, period=float(period) * units[unit], why=why,
                            read_time=float(cost) * units[cost_unit])
            for line, name, period, unit, why, cost, cost_unit in re.findall(pattern, process.stderr)]


def public_capture(name):
    """A public sysfs tree from the folder beside the checkout. Skips the test if there is none."""
    path = Path(os.environ.get("RDMASCOPE_CAPTURES", ROOT.parent / "shared/captures")) / name
    if not path.is_dir():
        pytest.skip(f"the public sysfs captures are not in {path.parent}; set RDMASCOPE_CAPTURES")
    return path
