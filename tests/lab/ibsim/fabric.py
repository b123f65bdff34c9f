"""A private InfiniBand fabric: ibsim, numbered by opensm. It uses abstract Unix sockets only.

Run as a script, it runs a command on that fabric, with the switches' LIDs in $SWITCH_LIDS.
"""
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))  # For when this is run as a program.
from support.cache import unpacked  # noqa: E402

PATIENCE = 60
LMC = 2
SWITCH_PORTS = 36
# The host is attached at Hca1.
CABLES = [("Hca1", 1, "Switch1", 1), ("Hca2", 1, "Switch2", 1), ("Hca3", 1, "Switch1", 2), ("Hca4", 1, "Switch2", 2),
          *[("Switch1", port, "Switch2", port) for port in range(3, 35)]]


def topology():
    ends = CABLES + [(peer, peer_port, node, port) for node, port, peer, peer_port in CABLES]
    paragraphs = []
    for name in sorted({end[0] for end in ends}):
        head = f'Switch {SWITCH_PORTS} "{name}"' if name.startswith("Switch") else f'Hca 1 "{name}"'
        links = [f'[{port}] "{peer}"[{peer_port}]' for node, port, peer, peer_port in sorted(ends) if node == name]
        paragraphs.append("\n".join([head, *links, ""]))
    return "\n".join(paragraphs)


class Fabric:
    def __init__(self, directory):
        self.directory = Path(directory)
        self._log = self.directory / "ibsim.log"
        self._marks = 0
        (self.directory / "fabric.net").write_text(topology())
        # Without a server name, the simulator and its clients stay off the network.
        plain = {name: value for name, value in os.environ.items() if not name.startswith("IBSIM_")}
        plain.update(IBSIM_SOCKNAME=f"rdmascope-{os.getpid()}-{time.monotonic_ns()}", SIM_HOST="Hca1",
                     OSM_CACHE_DIR=str(directory), OSM_TMP_DIR=str(directory), PATH=os.environ["PATH"] + ":/usr/sbin")
        preload = next(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so"))
        # For subprocess. Each client makes a directory where it runs.
        self.client = {"env": {**plain, "LD_PRELOAD": str(preload)}, "cwd": self.directory}
        with self._log.open("w") as log:
            self.simulator = subprocess.Popen(["stdbuf", "-oL", "ibsim", "-s", "fabric.net"], stdin=subprocess.PIPE,
                                              stdout=log, stderr=log, text=True, env=plain, cwd=directory)

    def start_subnet(self):
        socket = f"@{self.client['env']['IBSIM_SOCKNAME']}:ctl".encode()
        self._wait_for(lambda: socket in Path("/proc/net/unix").read_bytes())
        # Installing it would start a subnet manager on whatever real fabric this host is on.
        opensm = unpacked("opensm") / "usr/sbin/opensm"
        self.run(opensm, "--once", "--lmc", LMC, "-f", self.directory / "opensm.log")
        found = re.findall(r"^\w+ +(\d+) .*\( '(\w+)'", self.run("ibnetdiscover", "-p"), re.MULTILINE)
        self.lids = {name: int(lid) for lid, name in found}

    def run(self, *command):
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE,
                                **self.client)
        assert result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result.stdout

    def console(self, line):
        """Returns once the simulator has carried it out."""
        self._marks += 1
        mark = f"#mark {self._marks}."
        self.simulator.stdin.write(f"{line}\n")

        # It reads its input through a buffer but waits on the descriptor, so a line may need a later one to push it.
        def echoed():
            self.simulator.stdin.write(f"{mark}\n")
            self.simulator.stdin.flush()
            return mark in self._log.read_text()

        self._wait_for(echoed)

    def set(self, node, port, field, value):
        self.console(f'PerformanceSet "{node}"[{port}] {field}={value}')

    def _wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.simulator.poll() is None and time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.002)


@contextmanager
def simulated_fabric(directory):
    fabric = Fabric(directory)
    try:
        fabric.start_subnet()
        yield fabric
    finally:
        fabric.simulator.kill()
        fabric.simulator.communicate()


def main():
    with tempfile.TemporaryDirectory() as directory, simulated_fabric(directory) as fabric:
        for port in range(1, SWITCH_PORTS + 1):
            fabric.set("Switch1", port, "PortCounters.SymbolErrorCounter", port)
        fabric.client["env"]["SWITCH_LIDS"] = f"{fabric.lids['Switch1']},{fabric.lids['Switch2']}"
        return subprocess.run(sys.argv[1:], **fabric.client).returncode


if __name__ == "__main__":
    sys.exit(main())
