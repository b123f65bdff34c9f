"""A fleet's files as input: directories, hosts, times, exit statuses and the use of several cores."""
import gzip
import os
import pty
import subprocess
import time

import pytest

from support.product import PATIENCE, command, rdmascope
from support.traces import SECOND, analyze

NOON = 1798545600  # 2026-12-29 12:00:00 UTC
BERLIN = {**os.environ, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


def rows(host, start=NOON * SECOND, seconds=120, timeouts=0):
    lines = [f"{start + s * SECOND},{host},d,100G,{s * 10**9},{s * timeouts}" for s in range(seconds + 1)]
    return "\n".join(["time_ns,host,device,rate_bps,rx_bytes,local_ack_timeout_err", *lines, ""])


@pytest.fixture
def job(tmp_path):
    """Three hosts, of which gpu2 loses packets, among files that are no recordings."""
    directory = tmp_path / "job"
    directory.mkdir()
    (directory / "a.csv").write_text(rows("gpu1"))
    (directory / "B.CSV").write_text(rows("gpu2", timeouts=2))
    (directory / "c.csv.gz").write_bytes(gzip.compress(rows("store1").encode()))
    for name in "slurm-4711.out", "report.html", "._a.csv":
        (directory / name).write_text("not counters")
    return directory


def hosts(report):
    return [port["host"] for port in report["ports"]]


def test_a_directory_stands_for_its_recordings(job):
    assert analyze(job) == analyze(job / "c.csv.gz", job / "a.csv", job / "B.CSV")
    exported = rdmascope("export", job).stdout
    assert [exported.count(f",{host},") for host in ("gpu1", "gpu2", "store1")] == [121] * 3
    assert "would overwrite" in rdmascope("export", job, "-o", job / "a.csv", status=2).stderr


def test_a_directory_is_exported_in_the_order_in_which_a_recorder_names_its_files(tmp_path):
    for part, name in enumerate(["run.csv", "run.000001.csv", "run.000002.csv"]):
        (tmp_path / name).write_text(rows("gpu1", start=(NOON + 10 * part) * SECOND, seconds=2))
    times = [line.partition(",")[0] for line in rdmascope("export", tmp_path).stdout.splitlines()[1:]]
    assert len(times) == 9 and times == sorted(times)


def test_a_directory_without_recordings_says_where_to_look(job):
    assert f"name them, as in {job}" in rdmascope("analyze", job.parent, status=1).stderr


def test_hosts_are_chosen_by_glob(job):
    assert hosts(analyze(job, "--host", "GPU*")) == ["gpu1", "gpu2"]
    assert hosts(analyze(job, "--host", "gpu2,store1")) == ["gpu2", "store1"]
    assert "the files have gpu1, gpu2, store1" in rdmascope("analyze", job, "--host", "gpu9", status=2).stderr
    together = job.parent / "all.csv"
    rdmascope("export", job, "-o", together)
    assert hosts(analyze(together, "--host", "gpu2")) == ["gpu2"]


@pytest.mark.parametrize("typed", [
    "2026-12-29 13:01:00", "2026-12-29 13:01", "2026/12/29 13:01", "2026-12-29t13:01:00", " 2026-12-29T12:01:00Z",
    "2026-12-29 12:01 utc", "2026-12-29T14:01+02:00", "2026-12-29 13:01:00.000000 CET", "13:01", "13:01:00", "60s",
    "1min", NOON + 60, f"{NOON + 59}.5", (NOON + 60) * 1000, (NOON + 60) * SECOND])
def test_every_spelling_of_a_time_gives_the_same_frames(job, typed):
    report = analyze(job, "--from", typed, "--to", "90s", env=BERLIN)
    assert (report["start_ns"], report["end_ns"]) == ((NOON + 60) * SECOND, (NOON + 90) * SECOND)
    assert report["ports"][0]["rx"]["bytes"] == 30 * 10**9


def test_a_time_of_day_may_be_past_midnight(tmp_path):
    midnight = (NOON + 11 * 3600) * SECOND
    (tmp_path / "a.csv").write_text(rows("a", start=midnight - 60 * SECOND))
    assert analyze(tmp_path, "--from", "0:00", env=BERLIN)["start_ns"] == midnight


def test_a_file_that_counts_from_zero_takes_nanoseconds(tmp_path):
    (tmp_path / "a.csv").write_text(rows("a", start=0))
    assert analyze(tmp_path, "--to", 2 * SECOND)["end_ns"] == 2 * SECOND


@pytest.mark.parametrize("typed", ["12/29/2026 13:01", "29.12.2026 13:01", "Tuesday", "25:61", "1.5"])
def test_an_unclear_time_is_refused_with_the_forms_that_work(job, typed):
    assert "give a date with the year first" in rdmascope("analyze", job, "--from", typed, status=2).stderr


def test_times_outside_the_recording_are_an_error_and_not_a_clean_bill(job):
    assert "no samples at the times" in rdmascope("analyze", job, "--from", "2027-01-01", status=1).stderr


@pytest.mark.parametrize("severity, status", [("info", 3), ("Warning", 3), ("critical", 0), ("bad", 2)])
def test_fail_on_sets_the_exit_status(job, severity, status):
    result = rdmascope("analyze", job, "--fail-on", severity, status=status)
    assert ("gpu2" in result.stdout) == (status != 2)


def test_one_core_gives_the_same_report_as_all(tmp_path):
    rdmascope("simulate", "mixed", "--duration", "1s", "--per-host", "-o", tmp_path / "run.rsc")
    one_cpu = {min(os.sched_getaffinity(0))}
    assert analyze(tmp_path) == analyze(tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))


def test_long_work_shows_a_progress_bar_on_a_terminal(job):
    master, terminal = pty.openpty()
    os.set_blocking(master, False)
    # A pipe that stays open keeps the work from ending.
    with subprocess.Popen(command("analyze", job, "-"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=terminal) as process:
        shown, deadline = b"", time.monotonic() + PATIENCE
        while b"Analysing [" not in shown and time.monotonic() < deadline:
            try:
                shown += os.read(master, 4096)
            except BlockingIOError:
                time.sleep(0.01)
        printed, _ = process.communicate(rows("late").encode())
    assert b"Analysing [" in shown and b"Analysing" not in printed and process.returncode == 0
