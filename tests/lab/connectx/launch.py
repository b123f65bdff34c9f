"""Starts the card's process, and says how QEMU and the guest connect to it."""
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .card import SHAPES
from .pci import CARD_SLOT

LAB = Path(__file__).resolve().parents[1]
# Two virtual CPUs in threads of their own deadlock when both use a proxy.
ACCELERATOR = "tcg,thread=single"
BRING_UP = LAB / "connectx/bring-up.sh"


class Plug(NamedTuple):
    process: subprocess.Popen
    qemu_options: list
    qemu_descriptors: list


def qemu_options(megabytes, qtest, serial, *proxies):
    options = ["-object", f"memory-backend-memfd,id=ram,size={megabytes}M,share=on", "-machine", "memory-backend=ram",
               "-chardev", f"socket,id=qtest,fd={qtest}", "-object", "qtest,id=interrupts,chardev=qtest,log=none",
               "-chardev", f"socket,id=control,fd={serial}", "-serial", "chardev:control"]
    for number, proxy in enumerate(proxies):
        options += ["-device", f"x-pci-proxy-dev,id=pf{number},fd={proxy},addr={CARD_SLOT}.{number},multifunction=on"]
    return options


@contextmanager
def plugged(shape, log_path, megabytes, build, errors):
    ours, qemus = zip(*(socket.socketpair() for _ in range(2 + SHAPES[shape])))
    our_descriptors, qemu_descriptors = ([link.fileno() for link in links] for links in (ours, qemus))
    environment = os.environ | {"PYTHONPATH": f"{LAB}:{LAB.parent}", "RDMASCOPE_BUILD": str(build)}
    process = subprocess.Popen([sys.executable, "-m", "connectx", shape, log_path, *map(str, our_descriptors)],
                               env=environment, pass_fds=our_descriptors, stdin=subprocess.DEVNULL, stderr=errors)
    try:
        yield Plug(process, qemu_options(megabytes, *qemu_descriptors), qemu_descriptors)
    finally:
        process.kill()
        process.wait()
        for link in (*ours, *qemus):
            link.close()
