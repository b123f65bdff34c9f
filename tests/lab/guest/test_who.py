"""Owners of traffic, on the kernel's own QP list."""
import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from card import harm_in
from rig import rdma_statistic, sh
from support.product import BUILD, command, engine, rdmascope, running

CGROUPS = Path("/run/cgroups")
POD = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36"
SLURM_CGROUP = "system.slice/node7_slurmstepd.scope/job_4242/step_0/user/task_0"
POD_CGROUP = f"kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{POD.replace('-', '_')}.slice/crio-a.scope"


@contextmanager
def job(cgroup, near="rxe0", far="rxe1"):
    """A process in `cgroup`, whose `order` is that of tests/support/qp_traffic.c."""
    if not CGROUPS.exists():
        sh(f"mkdir {CGROUPS} && mount -t cgroup2 none {CGROUPS}")
    (CGROUPS / cgroup).mkdir(parents=True, exist_ok=True)
    with subprocess.Popen([BUILD / "tests/support/qp_traffic", near, far], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        (CGROUPS / cgroup / "cgroup.procs").write_text(str(process.pid))

        def order(line):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"

        process.order = order
        yield process


@contextmanager
def counting(directory):
    """`who`, from when it counts until `finish` has seen it read every QP again. Its own rings tell how far it is."""
    with ExitStack() as stack:
        who = stack.enter_context(running(directory, "who", "--json", "--duration", "1h"))
        ring = who.wait_for(lambda: next(Path("/dev/shm").glob("rdmascope-private-*/rxe1+1+netlink.owners.ring"), None),
                            "its rings")
        dump = stack.enter_context(running(directory, "dump", "--format", "jsonl", "--ring", ring.parent,
                                           "--counters", "qp_age"))

        def catch_up():
            since = time.time_ns()
            for port in ("rxe0/1", "rxe1/1"):
                dump.wait_for(lambda: sum(frame["stream"].startswith(port) and frame["values"]["qp_age"] is not None and
                                          frame["time_ns"] - frame["values"]["qp_age"] > since
                                          for frame in dump.frames()) >= 2, "every QP to be read")

        def finish():
            catch_up()
            assert who.stop(signal.SIGINT) == 0, who.stderr
            return json.loads(who.stdout)

        catch_up()
        who.catch_up, who.finish = catch_up, finish
        yield who


def packets(rows, *keys):
    return {tuple(row[key] for key in keys): (row["tx_packets"], row["rx_packets"]) for row in rows}


@pytest.mark.kernel("6.12")
def test_two_jobs_get_their_packets_and_these_add_up_to_the_ports(wire, tmp_path):
    with job(SLURM_CGROUP) as slurm, job(POD_CGROUP) as pod:
        slurm.order(f"connect {2**24 - 100}")  # Its PSNs wrap.
        pod.order("connect 0")
        slurm.order("write 10")
        with counting(tmp_path) as who:
            before = rdma_statistic("rxe0/1")
            slurm.order("write 60")
            pod.order("write 25")
            found = who.finish()
        sent, received = (rdma_statistic("rxe0/1")[name] - before[name] for name in ("sent_pkts", "rcvd_pkts"))

    assert packets(found["processes"], "pid", "command", "job", "pod", "device", "port", "qps", "lower_bound") == {
        (slurm.pid, "qp_traffic", "4242", None, "rxe0", 1, 1, False): (240, 0),
        (slurm.pid, "qp_traffic", "4242", None, "rxe1", 1, 1, False): (0, 240),
        (pod.pid, "qp_traffic", None, POD, "rxe0", 1, 1, False): (100, 0),
        (pod.pid, "qp_traffic", None, POD, "rxe1", 1, 1, False): (0, 100)}
    assert packets(found["jobs"], "job", "processes") == {("4242", 1): (240, 240)}
    assert packets(found["pods"], "pod") == {(POD,): (100, 100)}
    assert (sent, received) == (240 + 100, 60 + 25), "each WRITE has one acknowledgement, which is nobody's"
    assert packets(found["ports"], "device", "unattributed_packets", "shows_reads") == {
        ("rxe0", received, False): (sent, received), ("rxe1", received, False): (received, sent)}


@pytest.mark.long
def test_a_reset_adds_nothing_and_reads_are_pointed_out(wire, tmp_path):
    with job(SLURM_CGROUP) as reader:
        reader.order("connect 1000")
        with counting(tmp_path) as who:
            reader.order("connect 5000000")
            who.catch_up()
            reader.order("read 50")
            found = who.finish()
    assert packets(found["processes"], "device", "lower_bound") == {("rxe0", True): (200, 0), ("rxe1", True): (0, 200)}
    assert packets(found["ports"], "device", "unattributed_packets", "shows_reads") == {
        ("rxe0", 50, True): (50, 200), ("rxe1", 50, True): (200, 50)}


@pytest.mark.kernel("6.1")
def test_a_counter_sets_errors_stand_beside_its_process_whose_name_stays_text(stub):
    stub.load(names="out_of_sequence,local_ack_timeout_err,np_cnp_sent,rp_cnp_handled")
    stub.bind_qp(4)
    comm, name = Path("/proc/self/comm"), 'p) \x1b[2J"{}'
    own_name = comm.read_text().strip()
    comm.write_text(name)
    try:
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        printed = subprocess.run([*as_nobody, *command("who", "--json", "--duration", "250ms")], check=True, text=True,
                                 stdout=subprocess.PIPE).stdout
    finally:
        comm.write_text(own_name)
    (process,) = json.loads(printed)["processes"]
    assert (process["pid"], process["command"], process["qps"]) == (os.getpid(), name, 1)
    assert process["errors"] == {"out_of_sequence": 0, "ack_timeout": 0}


@pytest.mark.long
@pytest.mark.kernel("6.12")
def test_ten_thousand_qps_stay_within_the_share_and_are_said_to_be_stale(wire):
    with job(SLURM_CGROUP) as many:
        many.order("idle 10000")
        found = json.loads(rdmascope("who", "--json", "--device", "rxe0", "--firmware-share", "5%",
                                     "--duration", "10s").stdout)
    (port,), (process,) = found["ports"], found["processes"]
    length = port["end_ns"] - port["start_ns"]
    print(port)
    assert (process["job"], process["qps"], process["tx_packets"]) == ("4242", 10000, 0)
    assert 0.02 < port["query_ns"] / length < 0.06
    assert port["stale_ns"] > 1e9


@pytest.mark.long
@pytest.mark.kernel("newest")
def test_on_a_connectx_qps_are_read_only_when_asked_for_and_within_what_the_fast_streams_leave(card, tmp_path):
    def queries(commands):
        return [each for each in commands if each.name == "QUERY_QP"]

    with job(SLURM_CGROUP, "mlx5_0", "mlx5_0") as many:
        many.order("idle 8")  # An emulated command takes milliseconds, and QPs get only spare time.
        with card.logged() as commands:
            rdmascope("run", "--ring", tmp_path / "plain", "--duration", "1s")
        assert queries(commands) == []
        with engine(tmp_path, "--owners") as poller, card.logged() as commands:
            found = json.loads(rdmascope("who", "--json", "--ring", poller.ring, "--duration", "30s").stdout)
    assert [(each["job"], each["qps"]) for each in found["processes"]] == [("4242", 8)]
    assert harm_in(commands) == []
    length = commands[-1].end - commands[0].posted
    port = found["ports"][0]
    print(port, len(queries(commands)), length, sum(each.end - each.posted for each in commands) / length)
    assert port["query_ns"] / (port["end_ns"] - port["start_ns"]) < 0.03
    assert 0 < sum(each.end - each.posted for each in queries(commands)) / length < 0.025
    assert sum(each.end - each.posted for each in commands) / length < 0.25
