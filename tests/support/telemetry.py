"""Asks an engine's telemetry socket, through DPDK's own client."""
import json
import os
import subprocess
from contextlib import contextmanager

from support.product import PATIENCE, engine


@contextmanager
def client(directory, *args):
    """Runs an engine, and yields a function from a command to its answer."""
    # DPDK then keeps its socket here, away from any other engine's. The client heeds it too.
    environment = {**os.environ, "RUNTIME_DIRECTORY": str(directory)}

    def ask(command):
        result = subprocess.run(["/usr/bin/python3", "/usr/bin/dpdk-telemetry.py", "-f", "rdmascope"], env=environment,
                                input=command + "\n", capture_output=True, text=True, check=True, timeout=PATIENCE)
        return json.loads(result.stdout.splitlines()[-1])[command.split(",")[0]]

    with engine(directory, *args, env=environment):
        yield ask
