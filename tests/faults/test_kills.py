"""Kills and stops an engine and each kind of its readers at random moments.

RDMASCOPE_KILLS and RDMASCOPE_SEED choose a longer or another run.
"""
import os
import random
import re
import signal
import struct
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from support.bar_tree import E1000, Nic
from support.capture_format import Capture
from support.product import PATIENCE, Process, rdmascope

KILLS = int(os.environ.get("RDMASCOPE_KILLS", 150))
SEED = int(os.environ.get("RDMASCOPE_SEED", 1))
HEAD_OFFSET = 128
REASON = "a test"
ROLES = ("engine", "reader", "recorder", "flight recorder", "trigger", "events")
OUTCOMES = ("reader frames", "reader lost", "recorder frames", "flight recorder frames", "triggers", "ends")


class Campaign:
    """Its NIC's registers clear on read and, being a file, always read 1: every total is the count of reads so far."""

    def __init__(self, directory):
        self.directory, self.ring = directory, directory / "rings"
        self.nic = Nic(directory / "sys", E1000)
        for name in self.nic.registers:
            self.nic[name] = 1
        self.dice = random.Random(SEED)
        self.at_work, self.seen = {}, Counter()

    def start(self, role):
        folder = self.directory / f"{role}{time.monotonic_ns()}"
        folder.mkdir()
        args = {"engine": ["run", "--sysfs-root", self.nic.root, "--source", "bar", "--counters", "P[RT]C*",
                           "--period", "500us", "--ring-size", "4K"],  # So small that a stop laps a reader.
                "reader": ["dump"],
                "recorder": ["record", "-o", folder / "part.rsc", "--rotate-time", "100ms"],
                "flight recorder": ["record", "-o", folder / "{time}.rsc", "--pre", "30ms", "--post", "5ms",
                                    "--wait-for-engine"],
                "trigger": ["trigger", "--wait", "--reason", REASON],
                "events": ["events", "--wait-for-engine"]}[role]
        born = time.time_ns()
        self.at_work[role] = process = Process(folder, [*args, "--ring", self.ring])
        process.folder, process.born = folder, born
        return process

    def await_engine(self):
        engine = self.at_work["engine"]
        engine.wait_for(lambda: "publishing" in engine.stderr, "an engine to start where another was killed")

    def check_frames(self, role, frames):
        """Each is (seq, lost, time_ns, totals)."""
        for _, lost, _, totals in frames:
            assert len(totals) == 12 and len(set(totals)) == 1, "a torn frame"
            self.seen.update({f"{role} frames": 1, f"{role} lost": lost})
        for (seq, _, then, before), (next_seq, lost, now, after) in pairwise(frames):
            assert now > then
            if next_seq != lost:  # Otherwise it is the first of a new engine.
                assert next_seq - seq == 1 + lost == after[0] - before[0]

    def check_captures(self, role, folder):
        files = sorted(folder.glob("*.rsc"), key=lambda path: path.stem)
        for path in files:
            capture = Capture(path)
            assert capture.closed or path == files[-1]
            for stream in capture.streams:
                self.check_frames(role, [(frame.seq, frame.lost, frame.time_ns, list(frame.values.values()))
                                         for frame in stream.frames])
            assert all(event.reason == REASON for event in capture.events)
            if capture.frames() and not capture.closed:
                rows = rdmascope("export", path, "--format", "csv", "-o", "-").stdout.splitlines()
                assert len(rows) == 1 + len(capture.frames())

    def bury(self, role):
        """Waits for its end, and checks all that it wrote."""
        process = self.at_work[role]
        status = process.popen.wait(PATIENCE)
        del self.at_work[role]
        peer = "engine|recorder" if role == "trigger" else "engine"
        lost_its_peer = role != "engine" and status == 1 and re.search(peer, process.stderr.splitlines()[-1])
        assert status in (0, -signal.SIGKILL, -signal.SIGTERM) or lost_its_peer, process.stderr
        self.seen["kills"] += status == -signal.SIGKILL
        if role == "reader":
            self.check_frames(role, [(frame["seq"], frame["lost"], frame["time_ns"], list(frame["values"].values()))
                                     for frame in process.frames()])
        if role == "events":
            assert process.frames() == [], "a finding where nothing is wrong"
        if role == "trigger" and status == 0:
            assert all(Capture(Path(path)).events for path in process.stdout.splitlines())
            self.seen["triggers"] += 1
        if role.endswith("recorder"):
            self.check_captures(role, process.folder)
            assert status != 0 or all(Capture(path).closed for path in process.folder.glob("*.rsc"))
        return process

    def reader_ends_with(self, engine):
        frames = self.bury("reader").frames()
        if frames and frames[-1]["time_ns"] > engine.born:
            (ring,) = self.ring.glob("*.ring")
            (head,) = struct.unpack_from("<Q", ring.read_bytes(), HEAD_OFFSET)
            # A writer may die between a frame's stamp and the head.
            assert frames[-1]["seq"] + 1 in (head, head + (engine.popen.returncode != 0))
            self.seen["ends"] += 1

    def strike(self):
        for role in ROLES:
            if role in self.at_work and self.at_work[role].popen.poll() is not None:
                assert role != "engine", self.at_work[role].stderr
                self.bury(role)
            if role not in self.at_work:
                self.start(role)
                if role == "engine" and self.dice.random() < 0.75:  # The rest may be struck as they start.
                    self.await_engine()
        time.sleep(self.dice.uniform(0, 0.02))
        role = self.dice.choice(list(self.at_work))
        (how,) = self.dice.choices([signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM], weights=(4, 5, 1))
        victim = self.at_work[role].popen
        victim.send_signal(how)
        if how == signal.SIGSTOP:
            time.sleep(self.dice.uniform(0, 0.025))
            victim.send_signal(signal.SIGCONT)
            return
        ended = self.bury(role)
        if role == "engine" and self.dice.random() < 0.5:  # The other readers find its successor.
            self.reader_ends_with(ended)


def test_no_kill_or_stop_tears_a_frame_hangs_a_reader_spoils_a_capture_or_needs_cleaning_up(tmp_path):
    campaign = Campaign(tmp_path)
    try:
        while campaign.seen["kills"] < KILLS or not all(campaign.seen[what] for what in OUTCOMES):
            campaign.strike()
            assert campaign.seen["kills"] < KILLS + 2000, f"some outcomes never came: {campaign.seen}"
        if "engine" not in campaign.at_work:
            campaign.start("engine")
        campaign.await_engine()
        assert len(os.listdir(campaign.ring)) == 4  # The ring, the lock, the engine's mark and the socket.
        for role, process in list(campaign.at_work.items()):
            process.popen.terminate()
            campaign.bury(role)
    finally:
        for process in campaign.at_work.values():
            process.stop(signal.SIGKILL)
    print(dict(campaign.seen))
