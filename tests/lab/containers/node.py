"""Makes the guest a Kubernetes node without a cluster: containerd, and a kubelet that takes its pods from a folder."""
import json
import os
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rig import sh
from support.product import wait_for

LAB = Path("/run/lab")
NAME, ADDRESS = "gpu017", "192.0.2.1"
PODS = Path("/run/pods")
PAUSE_IMAGE = "localhost/pause:1"
CTR = "ctr --namespace k8s.io"
FRUGAL = {"GOMAXPROCS": "1", "GOGC": "400"}  # Under emulation, idle Go programs would take all of the CPU.

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_apparmor = true
cni = {{ bin_dir = "/run/lab/runtimes/usr/lib/cni", conf_dir = "/run/cni.d" }}
"""
NETWORK = {"cniVersion": "0.4.0", "name": "pods", "type": "ptp",
           "ipam": {"type": "host-local", "subnet": "198.51.100.0/24"}}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "staticPodPath": str(PODS), "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "enableServer": False, "address": "127.0.0.1", "readOnlyPort": 10255, "healthzPort": 0,
    "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
    "makeIPTablesUtilChains": False, "resolvConf": "", "localStorageCapacityIsolation": False,
    "cgroupsPerQOS": False, "enforceNodeAllocatable": [], "syncFrequency": "10m", "fileCheckFrequency": "10m",
    "evictionHard": {"memory.available": "1Mi"}, "imageGCHighThresholdPercent": 100, "runtimeRequestTimeout": "15m",
}


def get(url):
    with urllib.request.urlopen(url, timeout=120) as reply:
        return reply.read().decode()


@contextmanager
def daemon(*command):
    with (LAB / f"{command[0]}.log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | FRUGAL)
    with process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def node(images):
    sh(f"hostname {NAME} && ip address replace {ADDRESS} dev lo && mkdir -p {PODS} /run/cni.d")
    for state in ("/var/lib/kubelet", "/var/lib/containerd"):  # An overlay cannot be written to through another.
        sh(f"mkdir -p {state} && mount -t tmpfs tmpfs {state}")
    sh("mount --make-rshared /")
    Path("/run/containerd.toml").write_text(CONTAINERD)
    Path("/run/cni.d/pods.conf").write_text(json.dumps(NETWORK))
    Path("/run/kubelet.json").write_text(json.dumps(KUBELET))
    with ExitStack() as stack:
        stack.enter_context(daemon("containerd", "--config", "/run/containerd.toml"))
        wait_for(Path("/run/containerd/containerd.sock").exists, "containerd")
        for image in images:
            sh(f"{CTR} --connect-timeout 5m images import {image}")
        stack.enter_context(daemon("kubelet", "--config", "/run/kubelet.json", "--node-ip", ADDRESS,
                                   "--housekeeping-interval", "10m"))
        wait_for(Path("/var/lib/kubelet/device-plugins/kubelet.sock").exists, "the kubelet", pause=1)
        yield


class Pod:
    """A static pod."""

    def __init__(self, name, spec):
        self.name, self._file = name, PODS / f"{name}.json"
        draft = PODS / ".draft"
        draft.write_text(json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}))
        draft.rename(self._file)

    def status(self):
        pods = json.loads(get("http://127.0.0.1:10255/pods"))["items"] or []
        return next((pod["status"] for pod in pods if pod["metadata"]["name"] == f"{self.name}-{NAME}"), {})

    def wait_until(self, condition):
        """Waits until `condition` holds for the status of each container."""

        def holds():
            status = self.status()
            containers = status.get("containerStatuses", [])
            assert status.get("phase") != "Failed", (status, self.log("engine"))
            assert not any(each["restartCount"] for each in containers), status
            return containers and all(map(condition, containers))

        wait_for(holds, f"the pod {self.name}", pause=5)

    def log(self, container, stream="stderr"):
        paths = Path("/var/log/pods").glob(f"default_{self.name}-{NAME}_*/{container}/0.log")
        rows = [line.split(" ", 3) for path in paths for line in path.read_text().splitlines()]
        return "".join(text + "\n" * (tag == "F") for _, origin, tag, text in rows if origin == stream)

    def exec(self, container):
        """The start of a command line that does what `kubectl exec` does."""
        (found,) = (each for each in self.status()["containerStatuses"] if each["name"] == container)
        return f"runc --root /run/containerd/runc/k8s.io exec {found['containerID'].partition('//')[2]}"

    def delete(self):
        self._file.unlink()
