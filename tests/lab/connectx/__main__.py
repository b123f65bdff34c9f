"""Serves the card until QEMU ends. Arguments: the shape, the log's path, and the descriptors that launch.py made."""
import select
import socket
import sys
import time

from .card import Card
from .control import Control
from .log import Log
from .qemu import Interrupts, Proxy

LONGEST_WAIT = 60  # Seconds. select() takes no infinity.


def main(shape, log_path, *descriptors):
    qtest, serial, *proxies = (socket.socket(fileno=int(descriptor)) for descriptor in descriptors)
    interrupts = Interrupts(qtest)
    card = Card(shape, Log(log_path), interrupts.send)
    servers = {server.link: server
               for server in (interrupts, Control(serial, card), *map(Proxy, proxies, card.pfs))}
    while True:
        wait = card.firmware.work() - time.monotonic()
        for link in select.select(servers, [], [], min(max(wait, 0), LONGEST_WAIT))[0]:
            servers[link].serve()


try:
    main(*sys.argv[1:])
except (EOFError, ConnectionError):
    pass
