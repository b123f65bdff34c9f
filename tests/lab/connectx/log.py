"""The firmware's log: a line of JSON for each command and each mark. Times are the host's monotonic seconds."""
import json
import time


class Log:
    def __init__(self, path):
        self._file = open(path, "wb", buffering=0)

    def _write(self, record):
        self._file.write(json.dumps(record).encode() + b"\n")

    def command(self, command, started, status):
        times = {"posted": command.posted, "start": started, "end": time.monotonic()}
        self._write(command.facts() | {"status": status} | {name: round(at, 6) for name, at in times.items()})

    def mark(self, label):
        """Returns the mark's time, and the offset of what follows it."""
        now = time.monotonic()
        self._write({"mark": label, "time": round(now, 6)})
        return {"time": now, "offset": self._file.tell()}
