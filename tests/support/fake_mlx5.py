"""Drives fake_mlx5.cpp, which stands in for rdma-core and a ConnectX's firmware.

The library looks in the folder that FAKE_MLX5 names. Each NAME.nic there is a verbs device, and holds lines of a
setting and a number, read anew for each command:

    COMMAND.FIELD, COMMAND.SELECTORS.FIELD   a field of a reply: cong_statistics.np_cnp_sent, ppcnt.1.3.rx_pause
    COMMAND.status, COMMAND.syndrome         the firmware refuses the command
    COMMAND.errno, open.errno                the kernel fails it
    stall                                    commands wait while it is set
    guid
    frozen, latency_ns                       for benchmarks: replies are made once, and each command spins this long
    sleeps                                   it sleeps for that time instead, as a real one does

It appends each call, with the input's decoded fields, to NAME.log.
"""
import os
from pathlib import Path

from support.product import BUILD

CAPABLE = {"hca_cap.cc_query_allowed": 1, "hca_cap.vport_counters": 1, "hca_cap.num_ports": 1}


class Firmware:
    def __init__(self, folder, name="mlx5_0", settings=()):
        self._file = Path(folder) / f"{name}.nic"
        self._settings = {}
        self.environment = os.environ | {"FAKE_MLX5": str(folder),
                                         "LD_PRELOAD": str(BUILD / "tests/support/libfake_mlx5.so")}
        self.set(CAPABLE | dict(settings))

    def set(self, settings):
        self._settings |= settings
        draft = self._file.with_suffix(".new")
        draft.write_text("".join(f"{name} {value}\n" for name, value in self._settings.items()))
        draft.replace(self._file)

    def calls(self, name=None):
        """What it was sent, each as a dict with the key "call"."""
        log = self._file.with_suffix(".log")
        lines = (line.split() for line in (log.read_text() if log.exists() else "").split("\n")[:-1])
        return [{"call": call} | {key: int(value) for key, value in (field.split("=") for field in fields)}
                for call, *fields in lines if name in (None, call)]
