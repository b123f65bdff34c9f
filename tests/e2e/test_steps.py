"""Steps and stragglers: on `simulate training`, and on collectives from a generator that shares no code with it."""
import json
import random
import shutil

import pytest

from support.collectives import LINE, START_NS, Job, poisson, write
from support.product import rdmascope

MS = 1e-3
FIRST_FINDING = {"late_host": "late_host", "slow_sender": "slow_sender", "slow_rail": "slow_sender",
                 "dirty_link": "link_errors"}


def analyze(*arguments):
    return json.loads(rdmascope("analyze", *arguments, "--json").stdout)


def of_job(folder, job, period=100e-6, *options, **how):
    return analyze(*write(folder, job.sent, job.length, period, **how), "--line-rate", "100G", *options)


def stragglers(report):
    return [(f["kind"], f["ports"][0]["host"], f["severity"]) for f in report["findings"] if f["delay"]]


def words(*arguments):
    return " ".join(rdmascope("analyze", *arguments).stdout.split())


def simulate(folder, *options):
    rdmascope("simulate", "training", "-o", folder, *options)
    return json.loads((folder / "truth.json").read_text())


def names_the_culprit(report, truth):
    if not report["findings"]:
        return False
    first = report["findings"][0]
    return (first["kind"], first["ports"][0]["host"]) == (FIRST_FINDING[truth["fault"]], truth["host"]) and (
        first["severity"] != "info" and truth["device"] in (None, first["ports"][0]["device"]))


def assert_edges(report, job, within=200e-6):
    found = [(step[edge] - START_NS) / 1e9 for step in report["steps"] for edge in ("start_ns", "end_ns")]
    assert len(report["steps"]) >= len(job.steps) - 1
    assert found == pytest.approx([edge for step in job.steps for edge in step][:len(found)], abs=within)


@pytest.mark.parametrize("period", [100e-6, 1 * MS])
@pytest.mark.parametrize("collective", [Job.ring, Job.all_to_all])
def test_a_healthy_job_has_steps_and_no_straggler(tmp_path, collective, period):
    job = collective(Job(8))
    report = of_job(tmp_path, job, period)
    assert_edges(report, job)
    assert report["job"]["step_period_ns"] / 1e9 == pytest.approx(job.steps[5][0] - job.steps[4][0], rel=0.05)
    assert not report["findings"] and not any(step["straggler"]["stands_out"] for step in report["steps"])


@pytest.mark.parametrize("period", [100e-6, 1 * MS])
@pytest.mark.parametrize("collective, delay", [(Job.ring, 3 * MS), (Job.all_to_all, 2 * MS), (Job.all_to_all, 12 * MS)])
def test_a_late_host_is_named_in_its_steps_with_what_it_cost(tmp_path, collective, delay, period):
    job = collective(Job(12, steps=12, late=lambda step, host: delay * (host == 5 and 4 <= step < 8)))
    report = of_job(tmp_path, job, period)
    assert_edges(report, job, within=400e-6)
    assert stragglers(report) == [("late_host", "h5", "warning")]
    assert report["findings"][0]["delay"]["cost_ns"] / 1e9 == pytest.approx(4 * delay, rel=0.3)
    for step in report["steps"][4:8]:
        last = step["straggler"]
        assert (last["host"], last["kind"], last["stands_out"], last["beyond_clock_error"]) == (
            "h5", "late_host", True, None)
        assert last["delay_ns"] / 1e9 == pytest.approx(delay, rel=0.3)


@pytest.mark.parametrize("period", [100e-6, 1 * MS])
@pytest.mark.parametrize("collective", [Job.ring, Job.all_to_all])
def test_a_slow_sender_is_not_taken_for_a_late_host_though_it_starts_late_too(tmp_path, collective, period):
    job = collective(Job(8, steps=12, speed=lambda step, host: 0.5 if host == 2 and step >= 3 else 1))
    assert stragglers(of_job(tmp_path, job, period)) == [("slow_sender", "h2", "warning")]


def test_hosts_that_are_late_in_turn_are_stragglers_of_their_steps_and_no_finding(tmp_path):
    job = Job(8, steps=32, late=lambda step, host: 0.8 * MS * (host == step % 8)).all_to_all()
    report = of_job(tmp_path, job)
    assert [step["straggler"]["host"] for step in report["steps"][:16]] == [f"h{step % 8}" for step in range(16)]
    assert not report["findings"]


def test_a_clock_that_is_ahead_is_no_warning_and_a_host_that_is_always_late_is_one(tmp_path):
    report = of_job(tmp_path, Job(8).all_to_all(), clock=lambda host: 1 * MS * (host == 3))
    assert stragglers(report) == [("late_host", "h3", "info")] and "clock" in report["findings"][0]["headline"]
    late = Job(8, late=lambda step, host: 1 * MS * (host == 3)).all_to_all()
    assert stragglers(of_job(tmp_path, late)) == [("late_host", "h3", "warning")]


def test_the_buckets_of_an_all_reduce_are_one_step(tmp_path):
    job = Job(4, compute=10 * MS, size=80e6).ring(buckets=5, between=0.6 * MS)
    assert_edges(of_job(tmp_path, job), job)


def test_hosts_that_do_unequal_work_are_not_compared(tmp_path):
    job = Job(8).all_to_all(share=lambda host: 1 + host % 2)
    report = of_job(tmp_path, job)
    assert report["job"]["comparison"] == "unequal_work" and not report["findings"]
    assert report["steps"] and all(step["straggler"] is None for step in report["steps"])
    assert "does not apply" in words(tmp_path)


def test_one_host_that_sends_more_is_left_out_and_the_rest_are_compared(tmp_path):
    job = Job(8, late=lambda step, host: 2 * MS * (host == 6)).all_to_all(share=lambda host: 1.5 if host == 0 else 1)
    assert stragglers(of_job(tmp_path, job)) == [("late_host", "h6", "warning")]
    assert "does not apply to h0 mlx5_0" in words(tmp_path)


@pytest.mark.parametrize("hosts, load, together", [(1, 0.3, False), (8, 0.1, False), (8, 0.7, False), (8, 0.3, True)])
def test_traffic_without_a_period_has_no_steps(tmp_path, hosts, load, together):
    for seed in range(3):
        report = analyze(*write(tmp_path, poisson(hosts, 0.2, load, seed, together), 0.2, 200e-6))
        assert (report["steps"], report["job"]) == ([], None)
    assert "no period" in words(tmp_path)


def test_a_storage_rail_neither_hides_the_steps_nor_takes_part_in_them(tmp_path):
    job = Job(8, steps=16, late=lambda step, host: 2 * MS * (host == 1)).all_to_all()
    write(tmp_path, job.sent, job.length)
    write(tmp_path, poisson(8, job.length, 0.8, 1), job.length, device="mlx5_1")
    report = analyze(tmp_path, "--line-rate", "100G")
    assert_edges(report, job)
    assert stragglers(report) == [("late_host", "h1", "warning")]
    assert {port["device"] for port in report["ports"] if port["job"]} == {"mlx5_0"}


def test_a_rail_that_is_slow_on_every_host_alike_is_one_finding_that_blames_no_port(tmp_path):
    for rail in range(4):
        slow = rail == 2
        job = Job(4, jitter=0, compute=(3 if slow else 3 + 3.2653) * MS, speed=lambda step, host: 0.5 if slow else 1,
                  late=lambda step, host: 3.2653 * MS * (slow and step == 0)).all_to_all()
        write(tmp_path, job.sent, 0.097, device=f"mlx5_{rail}")
    (finding,) = analyze(tmp_path, "--line-rate", "100G")["findings"]
    assert (finding["kind"], finding["delay"]["scope"]) == ("slow_sender", "rail_unknown")
    assert [port["device"] for port in finding["ports"]] == ["mlx5_2"] * 4
    assert "slow_sender on rail mlx5_2" in words(tmp_path)


def test_no_step_is_made_up_across_time_that_was_not_recorded(tmp_path):
    job = Job(4, steps=24).ring()
    report = of_job(tmp_path, job, keep=lambda time: not 0.05 < time < 0.1)
    starts = [start for start, end in job.steps if end < 0.05 or start > 0.1]
    assert len(starts) - 2 <= len(report["steps"]) <= len(starts)
    for step in report["steps"]:
        assert min(abs((step["start_ns"] - START_NS) / 1e9 - start) for start in starts) < 200e-6
        assert (step["period_ns"] or 0) < 7e6


def test_a_long_recording_is_sampled_all_over_and_a_straggler_of_its_end_is_found(tmp_path):
    job = Job(4, steps=2000, late=lambda step, host: 2 * MS * (host == 2 and step > 1200)).all_to_all()
    report = of_job(tmp_path, job, 1 * MS, "--parameter", "max_bursts=256")
    assert report["job"]["sampled"] and 64 < len(report["steps"]) <= 256
    assert report["steps"][-1]["end_ns"] - report["steps"][0]["start_ns"] > 0.6e9 * job.length
    assert stragglers(report) == [("late_host", "h2", "warning")]


def test_short_gaps_give_way_first_so_that_every_step_is_kept(tmp_path):
    job = Job(2, steps=100, compute=10 * MS).ring(buckets=8, between=0.4 * MS)
    report = of_job(tmp_path, job, 100e-6, "--parameter", "max_bursts=256")
    assert not report["job"]["sampled"]
    assert_edges(report, job)


@pytest.mark.parametrize("fault", FIRST_FINDING)
def test_each_simulated_fault_is_the_first_finding_and_has_the_delay(tmp_path, fault):
    truth = simulate(tmp_path, "--fault", fault, "--clock-error", "200us", "--period", "200us", "--jitter", "20%")
    report = analyze(tmp_path)
    assert names_the_culprit(report, truth)
    assert [f["delay"] is not None for f in report["findings"]] == [True] + [False] * (len(report["findings"]) - 1)
    delay = report["findings"][0]["delay"]
    assert delay["scope"] == ("rail" if truth["device"] else "ports") and delay["beyond_clock_error"]
    assert delay["cost"] == pytest.approx(1 - 20.3e6 / report["job"]["step_period_ns"], abs=0.05)
    assert len(report["steps"]) >= len(truth["steps"]) - 1
    for found, true in zip(report["steps"], truth["steps"]):
        assert all(abs(found[edge] - true[edge]) < 400_000 for edge in ("start_ns", "end_ns"))


def test_one_host_alone_has_steps_and_shows_a_slow_rail_without_claiming_the_culprit(tmp_path):
    truth = simulate(tmp_path, "--fault", "slow_rail", "--hosts", 4)
    bystander = next(path for path in sorted(tmp_path.glob("*.rsc")) if path.stem != truth["host"])
    (finding,) = analyze(bystander)["findings"]
    assert finding["ports"][0]["device"] == truth["device"] and "any host" in finding["headline"]
    assert analyze(bystander, "--device", "sim0")["job"]["comparison"] == "no_peers"


def test_the_text_for_2048_ports_is_about_a_screen_long(tmp_path):
    truth = simulate(tmp_path, "--hosts", 256, "--rails", 8, "--fault", "dirty_link", "--period", "1ms",
                     "--duration", "200ms")
    lines = rdmascope("analyze", tmp_path).stdout.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 110
    assert lines[2].startswith(f"1. link_errors on {truth['host']} {truth['device']}/1")


def run_seeds(tmp_path, seeds, hosts, rails):
    """How many faulty runs had their culprit first, and how many healthy ones had a warning."""
    named = warned = 0
    for seed in range(seeds):
        for fault in (list(FIRST_FINDING)[seed % 4], "none"):
            truth = simulate(tmp_path / "job", "--hosts", hosts, "--rails", rails, "--fault", fault, "--seed", seed,
                             "--clock-error", "200us", "--duration", "300ms", "--jitter", "10%",
                             "--period", ["250us", "500us", "1ms"][seed % 3])
            report = analyze(tmp_path / "job")
            shutil.rmtree(tmp_path / "job")
            assert report["steps"]
            if fault == "none":
                warned += any(finding["severity"] != "info" for finding in report["findings"])
            else:
                named += names_the_culprit(report, truth)
    print(f"of {seeds} seeds: {named} culprits first, {warned} healthy runs with a warning")
    return named, warned


def test_in_a_small_fleet_every_culprit_is_first_and_no_healthy_run_has_a_warning(tmp_path):
    assert run_seeds(tmp_path, 12, 24, 4) == (12, 0)


@pytest.mark.long
def test_among_2048_ports_95_of_100_culprits_are_first_and_at_most_one_healthy_run_has_a_warning(tmp_path):
    named, warned = run_seeds(tmp_path, 100, 256, 8)
    assert named >= 95 and warned <= 1


def in_lockstep(sizes, steps=24, hosts=8):
    """Transfers at the line rate, every 12 ms. `sizes(step, host)` is in bytes."""
    return [[(12 * MS * (step + 0.5), 12 * MS * (step + 0.5) + sizes(step, host) / LINE, sizes(step, host))
             for step in range(steps)] for host in range(hosts)]


def test_a_host_that_sends_a_little_more_at_the_same_rate_is_not_slow(tmp_path):
    report = analyze(*write(tmp_path, in_lockstep(lambda step, host: 57e6 if host == 3 else 50e6), 0.3))
    assert report["job"]["comparison"] == "done" and not report["findings"]


@pytest.mark.parametrize("sizes", [(50e6, 20e6), (10e6, 30e6, 60e6)])
def test_phases_of_different_sizes_that_take_turns_are_one_step(tmp_path, sizes):
    sent = in_lockstep(lambda step, host: sizes[step % len(sizes)])
    sent[3] = [(start, start + 1.5 * (end - start), size) for start, end, size in sent[3]]
    report = analyze(*write(tmp_path, sent, 0.3))
    assert report["job"]["step_period_ns"] / 1e9 == pytest.approx(12 * MS * len(sizes), rel=0.02)
    assert stragglers(report) == [("slow_sender", "h3", "warning")]


def test_a_clock_that_is_set_forward_in_mid_job_is_no_warning(tmp_path):
    sent = in_lockstep(lambda step, host: 50e6)
    sent[3][12:] = [(start + 3 * MS, end + 3 * MS, size) for start, end, size in sent[3][12:]]
    report = analyze(*write(tmp_path, sent, 0.3))
    assert stragglers(report) == [("late_host", "h3", "info")] and "clock" in report["findings"][0]["headline"]


def test_a_host_whose_clock_is_far_off_is_named_as_left_out(tmp_path):
    of_job(tmp_path, Job(8).all_to_all(), clock=lambda host: 1.0 * (host == 3))
    assert "Not seen to take part: h3." in words(tmp_path)


def test_steps_outlast_a_sampler_that_misses_a_fifth_of_its_deadlines(tmp_path):
    job, chance = Job(8, late=lambda step, host: 2 * MS * (host == 6)).all_to_all(), random.Random(1)
    report = of_job(tmp_path, job, 250e-6, keep=lambda time: chance.random() > 0.2)
    assert stragglers(report) == [("late_host", "h6", "warning")]


def test_a_few_stray_errors_do_not_explain_a_port_that_is_slow_in_every_step(tmp_path):
    job = Job(8, steps=16, speed=lambda step, host: 0.5 if host == 3 else 1).all_to_all()
    path = write(tmp_path, job.sent, job.length)[3]
    head, *rows = path.read_text().splitlines()
    rows = [f"{row},{3 * (n > 500)}\n" for n, row in enumerate(rows)]
    path.write_text(f"{head},local_ack_timeout_err\n" + "".join(rows))
    assert stragglers(analyze(tmp_path)) == [("slow_sender", "h3", "warning")]
