"""Runs in the guest, for test_image.py. It uses the image under podman and under a kubelet, and saves what it sees.

/run/lab has the image, the manifest, the runtimes and other hosts' /usr. What is saved goes there too.
"""
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from card import Card, harm_in
from device_plugin import offering
from manifest import Manifest
from node import ADDRESS, LAB, Pod, get, node
from rig import sh
from support import product
from support.product import BUILD, wait_for

product.PATIENCE = 1200
POD_UID = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36"
CGROUPS = Path("/sys/fs/cgroup")
DUMP = "dump --device mlx5_0 --count 1"
WHO = "who --json --source netlink --device mlx5_0 --duration 10s"

PODMAN = ("podman --root /run/podman --storage-driver overlay --cgroup-manager cgroupfs --events-backend none "
          f"--runtime {LAB}/runtimes/usr/bin/crun --conmon {LAB}/runtimes/usr/bin/conmon")
RUN = f"{PODMAN} run --rm --pull never --network none --cap-drop all --read-only"
VERBS = "--device /dev/infiniband"


def save(name, text):
    (LAB / name).write_text(text if isinstance(text, str) else json.dumps(text))
    print(time.strftime("%T"), name, flush=True)


def prepare(card):
    os.environ["PATH"] = f"{LAB}/runtimes/usr/bin:{LAB}/runtimes/usr/sbin:{LAB}/kubernetes/bin:{os.environ['PATH']}"
    sh(f"cp -an {LAB}/runtimes/usr/lib/x86_64-linux-gnu/*.so* {LAB}/runtimes/lib/x86_64-linux-gnu/*.so* "
       f"/usr/lib/x86_64-linux-gnu && mount -t cgroup2 none {CGROUPS} && mkdir -p /etc/containers")
    Path("/etc/containers/policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')
    card.restore()


def freeze(card):
    """Stops the card's counters, and saves the kernel's own reading of them."""
    card.freeze()
    first = card.functions[0]
    save("kernel", first.rdma_statistic() | first.ethtool() | first.counters())


def read_counters_under_podman(card, image):
    freeze(card)
    save("bare.doctor", sh(f"{RUN} {VERBS} {image} doctor --json --device mlx5_0"))
    save("bare.dump", sh(f"{RUN} {VERBS} {image} {DUMP}"))
    save("bare.mad", sh(f"{RUN} -v {LAB}/sys:/sys:ro {image} list --source mad"))
    save("bare.top", sh(f"{RUN} -t -e TERM=xterm-256color {image} top --demo --period 10ms --duration 5s"))
    for host, usr in {"own": "/usr", **{path.name: path / "usr" for path in (LAB / "hosts").iterdir()}}.items():
        save(f"{host}.dump", sh(f"{RUN} {VERBS} -v {usr}:/usr:ro {image} {DUMP} --source devx"))
    card.reset()


def do_the_main_job_under_podman(card, image):
    """Only the engine has the devices and the host's libraries. The other containers hold nothing but the image."""
    sh("mkdir -m 1777 /run/rings /run/captures")
    polling = f"{RUN} {VERBS} -v /usr:/usr:ro"
    reading = f"{RUN} -v /run/rings:/run:ro -v /run/captures:/captures"
    save("check", sh(f"{polling} {image} check --json"))
    card.move({})
    sh(f"{polling} -d --name engine -v /run/rings:/run {image} run --device mlx5_0")
    wait_for(lambda: "publishing" in sh(f"{PODMAN} logs engine 2>&1"), "the engine", pause=1)
    sh(f"{reading} -d --name exporter {image} serve")
    sh(f"{reading} -d --name recorder {image} record -o /captures/job.rsc")
    wait_for(Path("/run/captures/job.rsc").exists, "the recorder", pause=1)
    replay = card.play("incast", stretch=2000)
    wait_for(lambda: time.time_ns() > replay.end_ns, "the replay to end", pause=1)
    sh(f"{PODMAN} stop --time 300 recorder")
    save("replay", [vars(episode) for episode in replay.episodes])
    save("analysis", sh(f"{reading} {image} analyze --json /captures/job.rsc"))

    pid = sh(f"{PODMAN} inspect --format '{{{{.State.Pid}}}}' exporter").strip()
    save("metrics", sh(f"nsenter --net --target {pid} busybox wget -qO- http://127.0.0.1:14791/metrics"))
    save("hw_counters", card.functions[0].rdma_statistic())
    sh(f"{PODMAN} stop --time 300 exporter engine")
    card.reset()


@contextmanager
def job_in_a_pod():
    cgroup = CGROUPS / f"jobs/kubepods/burstable/pod{POD_UID}/main"
    cgroup.mkdir(parents=True, exist_ok=True)
    with subprocess.Popen([BUILD / "tests/support/qp_traffic", "mlx5_0", "mlx5_0"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as job:
        (cgroup / "cgroup.procs").write_text(str(job.pid))
        print("idle 2", file=job.stdin, flush=True)
        assert job.stdout.readline() == "done\n"
        yield


def run_the_daemon_sets_pod(spec):
    pod = Pod("shipped", spec)
    pod.wait_until(lambda container: container["ready"])
    wait_for(lambda: "publishing" in pod.log("engine"), "every stream", pause=2)
    exporter = pod.exec("exporter")
    save("shipped.dump", sh(f"{exporter} rdmascope dump --device mlx5_0/1/devx --count 1"))
    save("metrics", get(f"http://{ADDRESS}:14791/metrics"))
    sh(f"{exporter} rdmascope record -o - --duration 10s >{LAB}/shipped.rsc")
    save("shipped.status", "".join(Path(f"/proc/{pid}/status").read_text() for pid in sh("pidof rdmascope").split()))
    save("shipped.log", pod.log("engine") + pod.log("exporter"))
    pod.delete()


def run_once(name, spec, line):
    """Runs one command in place of the pod's engine, with the engine's permissions."""
    engine = spec["containers"][0] | {"args": line.split()}
    pod = Pod(name, spec | {"restartPolicy": "Never", "containers": [engine]})
    pod.wait_until(lambda container: "terminated" in container["state"])
    save(f"{name}.dump", pod.log("engine", "stdout"))
    save(f"{name}.log", pod.log("engine"))
    pod.delete()


@contextmanager
def watching_for_harm(card):
    """Saves the commands from user space that wrote to the card, and the kernel's complaints."""
    with card.logged() as commands:
        yield
    save("harm", {"commands": [each.name for each in harm_in(commands) if each.uid],
                  "kernel": sorted(card.kernel_complaints())})


def under_podman(card):
    (image,) = re.findall(r"Loaded image: (\S+)", sh(f"{PODMAN} load --input {LAB}/image.tar"))
    save("image", image)
    with watching_for_harm(card):
        read_counters_under_podman(card, image)
        do_the_main_job_under_podman(card, image)


def under_a_kubelet(card):
    manifest = Manifest(LAB / "daemonset.yaml")
    variants = manifest.variants()
    freeze(card)
    with (node([LAB / "image.tar", LAB / "pause.tar"]), offering(manifest.resource), job_in_a_pod(),
          watching_for_harm(card)):
        run_the_daemon_sets_pod(manifest.pod)
        run_once("who", manifest.pod, WHO)
        run_once("who-host-pid", variants.pop("host-pid"), WHO)
        for name, spec in variants.items():
            run_once(name, spec, DUMP)


def main(runtime):
    card = Card()
    prepare(card)
    {"podman": under_podman, "kubelet": under_a_kubelet}[runtime](card)


if __name__ == "__main__":
    main(*sys.argv[1:])
