"""Owners of traffic in every reader, on the simulator's QPs. tests/lab/guest/test_who.py has the kernel's."""
import json
import re
import urllib.request

import pytest

from support.product import dump, engine, rdmascope, running

POD = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36"
DEMO = ("--demo", "--period", "200us")


@pytest.fixture(scope="module")
def owning(tmp_path_factory):
    with engine(tmp_path_factory.mktemp("owners"), *DEMO, "--owners") as process:
        yield process


def test_who_adds_processes_up_by_job_and_pod_and_leaves_the_rest_unattributed(owning):
    found = json.loads(rdmascope("who", "--json", "--ring", owning.ring, "-d", "sim0", "--duration", "1s").stdout)
    (port,), (job,), (pod,) = found["ports"], found["jobs"], found["pods"]
    assert [(each["pid"], each["job"], each["pod"], each["qps"]) for each in found["processes"]] == [
        (4101, "81234", None, 2), (4102, "81234", None, 1), (5230, None, POD, 1)]
    assert (job["processes"], job["rx_packets"]) == (2, sum(each["rx_packets"] for each in found["processes"][:2]))
    assert job["rx_packets"] / pod["rx_packets"] == pytest.approx(75 / 20, rel=0.2)
    owned = sum(each["tx_packets"] + each["rx_packets"] for each in found["processes"])
    assert port["unattributed_packets"] == max(port["tx_packets"] + port["rx_packets"] - owned, 0)
    assert port["simulated"] and 0 < port["stale_ns"]


def test_who_polls_for_itself_and_prints_a_table():
    text = rdmascope("who", "--demo", "--device", "sim0", "--duration", "250ms").stdout
    assert text.startswith("sim0/1 (SIMULATED): ")
    assert re.search(r"5230 +checkpoint +storage/checkpoint-0 +1 ", text) and re.search(r"job 81234 +2 +3 ", text)


def test_owners_are_off_unless_asked_for(tmp_path):
    with engine(tmp_path, *DEMO, "--device", "sim0") as plain:
        assert "start it with --owners" in rdmascope("who", "--ring", plain.ring, status=1).stderr
    assert not list(plain.ring.glob("*owner*"))


@pytest.mark.parametrize("args, complaint", [
    (["who", "--counters", "cnp_*"], "counts only packets"), (["who", "--source", "sysfs"], "needs netlink"),
    (["run", "--owners", "--source", "sysfs"], "needs netlink"), (["who", "--demo", "--ring", "/absent"], "cannot go"),
    (["who", "--demo", "--device", "mlx5_9"], "mlx5_9")])
def test_wrong_usage_is_named(args, complaint):
    assert complaint in rdmascope(*args, status=2).stderr


def test_a_capture_keeps_owners_and_analyze_puts_them_beside_the_evidence(owning, tmp_path):
    capture = tmp_path / "run.cap"
    rdmascope("record", "--ring", owning.ring, "--duration", "2500ms", "-o", capture)
    report = json.loads(rdmascope("analyze", capture, "--json").stdout)
    devices = {frame["device"] for frame in dump("--ring", owning.ring, "--count", 1)}
    assert sorted(port["device"] for port in report["ports"]) == sorted(devices)
    episode = next(each for each in report["episodes"] if each["owners"] and each["owners"]["shares"] and
                   each["owners"]["start_ns"] <= each["start_ns"] and each["end_ns"] <= each["owners"]["end_ns"])
    assert [(share["job"], share["pod"]) for share in episode["owners"]["shares"]] == [("81234", None), (None, POD)]
    assert re.search(r"around it.*: job 81234 \(python3\) .*%, pod storage/checkpoint-0 \(checkpoint\)",
                     episode["evidence"])


def test_top_names_the_owners_and_gives_them_no_row(owning, tmp_path):
    with running(tmp_path, "top", "--ring", owning.ring, "--device", "sim0", "--interval", "250ms") as top:
        top.wait_for(lambda: re.search(r"(?m)^# \S+ sim0/1 packets, up to .* old: job 81234", top.stdout), "owners")
    assert {line.split()[1] for line in top.stdout.splitlines()[1:] if not line.startswith("#")} == {"sim0/1"}


def test_prometheus_gets_jobs_and_pods_up_to_a_cap_and_no_process(owning, tmp_path):
    with running(tmp_path, "serve", "--ring", owning.ring, "-d", "sim0", "--listen", "127.0.0.1:0",
                 "--max-owners", 1) as serve:
        url = serve.wait_for(lambda: re.search(r"serving (\S+)", serve.stderr), "the server")[1]

        def counted():
            with urllib.request.urlopen(url) as reply:
                page = reply.read().decode()
            series = re.findall(r'(?m)^rdmascope_owner_packets_total{(.*),direction="rx"} [1-9]', page)
            return len(series) == 2 and (page, series)

        page, series = serve.wait_for(counted, "owners' packets")
    assert series == ['device="sim0",port="1",slurm_job="81234",pod_uid="",pod_name=""',
                      'device="sim0",port="1",slurm_job="other",pod_uid="other",pod_name=""']
    assert "rdmascope_owners_age_seconds{" in page and ".owner" not in page
