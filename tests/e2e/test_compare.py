"""`compare`, on jobs from a generator that shares no code with the product, and on the simulator's."""
import json
import random
import statistics

import pytest

from support.product import rdmascope
from support.sysfs_tree import SysfsTree

START = 1_735_701_120 * 10**9
PERIOD = 100_000
METRICS = ["step_time", "step_period", "start_lag", "busy_rate", "cnp_per_gb", "marks_per_gb", "pause_time", "errors"]


def write_job(folder, step_ms, seed=1, steps=20, hosts="abcd", marks_per_gb=0, paused=0, errors=()):
    """Each host sends 40 MB a step and rests for 3 ms. `errors` are by host, for each step. Returns the step time."""
    draw = random.Random(seed)
    lengths = [step_ms * 1e6 * draw.uniform(0.97, 1.03) for _ in range(steps)]
    starts = [3e6 * (i + 1) + sum(lengths[:i]) for i in range(steps)]
    folder.mkdir()
    for host in hosts:
        rows = ["time_ns,host,device,rate_bps,rx_bytes,tx_bytes,ecn_marked_rx,cnp_sent,cnp_handled,"
                "rx_prio3_pause_duration,symbol_error"]
        for time in range(draw.randrange(PERIOD), int(starts[-1] + lengths[-1] + 3e6), PERIOD):
            done = sum(min(1, max(0, (time - start) / length)) for start, length in zip(starts, lengths))
            marks = int(marks_per_gb * 0.04 * done)
            rows.append(f"{START + time},{host},mlx5_0,100G,{int(4e7 * done)},{int(4e7 * done)},{marks},{marks // 2},"
                        f"{marks // 2},{int(paused * time / 1000)},{int(dict(errors).get(host, 0) * done)}")
        (folder / f"{host}.csv").write_text("\n".join(rows) + "\n")
    return statistics.median(lengths) / 1e9


def compare(*args, status=0):
    return json.loads(rdmascope("compare", *args, "--json", status=status).stdout)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """`slow` has steps that are 12% longer than those of `usual`, and `again` is another run of `usual`."""
    folder = tmp_path_factory.mktemp("jobs")
    truth = {"usual": write_job(folder / "usual", 4, marks_per_gb=1000),
             "again": write_job(folder / "again", 4.04, seed=2, marks_per_gb=1000),
             "slow": write_job(folder / "slow", 4.48, seed=3, marks_per_gb=3000, paused=0.005, errors={"c": 5})}
    return folder, truth


def test_every_metric_is_the_generators_though_both_sides_have_the_same_hosts_and_times(jobs):
    folder, truth = jobs
    found = compare(folder / "usual", folder / "slow")
    metrics = found["metrics"]
    assert list(metrics) == METRICS and found["headline"].startswith("Step time rose by 1")
    expected = {"step_time": (truth["usual"], truth["slow"]),
                "step_period": (truth["usual"] + 3e-3, truth["slow"] + 3e-3),
                "busy_rate": (80e9, 80e9 / 1.12), "cnp_per_gb": (500, 1500), "marks_per_gb": (1000, 3000),
                "pause_time": (0, 0.005), "errors": (0, 100)}
    for name, values in expected.items():
        assert (metrics[name]["before"], metrics[name]["after"]) == pytest.approx(values, rel=0.03), name
        assert metrics[name]["verdict"] == "worse", name
    assert metrics["step_time"]["within_spread"] is False
    assert [(port["host"], port["after"]) for port in found["ports"]["errors"]] == [("c", 100)]
    assert ("link_errors", "c") in [(one["kind"], one["ports"][0]["host"]) for one in found["findings"]["appeared"]]

    back = compare(folder / "slow", folder / "usual")
    assert back["findings"]["gone"] == found["findings"]["appeared"]
    assert back["metrics"]["step_time"]["verdict"] == "better"


def test_a_difference_within_the_steps_own_spread_is_called_so(jobs):
    folder, _ = jobs
    step_time = compare(folder / "usual", folder / "again")["metrics"]["step_time"]
    assert step_time["within_spread"] is True
    assert 0 < abs(step_time["after"] - step_time["before"]) < step_time["spread"]
    headline = rdmascope("compare", folder / "usual", folder / "again").stdout.splitlines()[0]
    assert "within the steps' own spread" in headline


def test_a_recording_does_not_differ_from_itself(jobs):
    found = compare(jobs[0] / "slow", jobs[0] / "slow")
    assert {metric["change"] for metric in found["metrics"].values()} == {0}
    assert not any(found["ports"].values()) and found["caveats"] == []
    assert (found["findings"]["appeared"], found["findings"]["gone"]) == ([], []) and found["findings"]["stayed"]


@pytest.mark.parametrize("limit, status", [
    ("step_time>+5%", 3), ("step_time>+20%", 0), (" Step-Time >= + 5 % ", 3), ("step_time>+0.2ms", 3),
    ("step_time>+2ms", 0), ("step_time>4.2ms", 3), ("step_time<-5%", 0), ("busy_rate<-5%", 3), ("busy_rate<60G", 0),
    ("errors>0", 3), ("errors>100", 0), ("errors>=100", 3), ("errors>+1000%", 3), ("marks_per_gb>2.5k", 3),
    ("pause_time>1%", 0), ("pause_time>0.1%", 3)])
def test_fail_if_sets_the_exit_status(jobs, limit, status):
    text = rdmascope("compare", jobs[0] / "usual", jobs[0] / "slow", "--fail-if", "step_period>+50%",
                     "--fail-if", limit, status=status).stdout
    assert (text.count("  passed  "), text.count("  FAILED  ")) == ((1, 1) if status else (2, 0))


@pytest.mark.parametrize("limit, remedy", [
    ("step_time", "quotes"), ("steptime>+5%", "step_time"), ("step_time>5%", "step_time>+5%"), ("step_time>5", "ms"),
    ("errors>many", "count"), ("errors>", "count"), ("step_time>+-5%", "percentage"), ("errors>nan", "count")])
def test_a_limit_that_cannot_be_read_is_refused_before_any_work(limit, remedy):
    error = rdmascope("compare", "absent", "absent", "--fail-if", limit, status=2).stderr
    assert "--fail-if" in error and remedy in error


def test_what_was_not_measured_is_null_and_passes_no_limit(jobs, tmp_path):
    rows = "".join(f"{START + i * PERIOD},100G,{i * 10**6}\n" for i in range(500))
    (tmp_path / "steady.csv").write_text("time_ns,rate_bps,tx_bytes\n" + rows)
    found = compare(jobs[0] / "usual/a.csv", tmp_path / "steady.csv", "--fail-if", "step_time>+5%", status=3)
    assert [name for name, metric in found["metrics"].items() if metric] == ["busy_rate"]
    assert found["limits"] == [{"limit": "step_time>+5%", "outcome": "unmeasured"}] and found["settings"] is None
    assert "No periodic job was found after" in found["caveats"][0]


def test_a_longer_recording_of_other_hosts_is_no_worse_for_its_length(tmp_path):
    write_job(tmp_path / "short", 4, steps=8, hosts="ab", errors={"a": 5})
    write_job(tmp_path / "long", 4, steps=24, hosts="yz", errors={"y": 5})
    found = compare(tmp_path / "short", tmp_path / "long", "--fail-if", "errors>+10%")
    assert (found["metrics"]["errors"]["before"], found["metrics"]["errors"]["after"]) == (40, 120)
    assert "share 0 ports" in found["caveats"][0] and "each port and second" in found["caveats"][1]


def test_a_late_host_in_a_fleet_is_named_within_a_screen(tmp_path):
    for name, fault in ("before", "none"), ("after", "late_host"):
        rdmascope("simulate", "training", "-o", tmp_path / name, "--hosts", "32", "--fault", fault,
                  "--duration", "200ms")
    host = json.loads((tmp_path / "after/truth.json").read_text())["host"]
    text = rdmascope("compare", tmp_path / "before", tmp_path / "after").stdout
    assert text.startswith("SIMULATED DATA. Step time rose") and f"late_host on {host}" in text
    assert len(text.splitlines()) < 50
    assert {port["host"] for port in compare(tmp_path / "before", tmp_path / "after")["ports"]["start_lag"]} == {host}


def test_settings_that_differ_are_listed_with_their_ports(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    rails = [tree.add_rail(number) for number in range(3)]
    rdmascope("record", "--sysfs-root", tree, "--duration", "50ms", "-o", tmp_path / "before.rsc")
    rails[1].change({"device/net/eth1/mtu": 1500})
    for rail in rails:
        rail.change({"fw_ver": "28.99.1000"})
    rdmascope("record", "--sysfs-root", tree, "--duration", "50ms", "-o", tmp_path / "after.rsc")
    sides = tmp_path / "before.rsc", tmp_path / "after.rsc"
    assert [(one["setting"], one["after"], sorted(port["device"] for port in one["ports"]))
            for one in compare(*sides)["settings"]] == [("fw_ver", "28.99.1000", ["mlx5_0", "mlx5_1", "mlx5_2"]),
                                                        ("mtu", "1500", ["mlx5_1"])]
    assert "and is 28.99.1000, on all 3 ports" in rdmascope("compare", *sides).stdout
    assert compare(sides[0], sides[0])["settings"] == []


def test_wrong_usage_and_missing_files_are_told_apart(jobs):
    usual = jobs[0] / "usual"
    rdmascope("compare", usual, status=2)
    assert "standard input" in rdmascope("compare", "-", "-", status=2).stderr
    assert "absent.rsc" in rdmascope("compare", usual, "absent.rsc", status=1).stderr
    refusal = rdmascope("compare", usual, usual, "--html", usual / "a.csv", "--force", status=2).stderr
    assert "one of the files" in refusal
