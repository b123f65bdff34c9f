#!/usr/bin/python3
"""Boots one of Debian's kernels under QEMU and runs a shell command in it, as root, in the current directory.

The guest sees this machine's files under a throw-away overlay and has no network beyond its own two NICs.
The exit status is the command's, or 125 if the lab itself failed.
"""
import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))  # For when this is run as a program.
import kernels  # noqa: E402
from connectx import launch  # noqa: E402
from kernels import LAB  # noqa: E402
from support.cache import LabError, run  # noqa: E402

# Each kernel boots once, so each takes one of the two settings that decide whether a driver's BAR can be mapped.
IOMEM = {"6.1": "relaxed", "6.12": "strict", "newest": "strict"}
ROOT = LAB.parents[1]
BUILD = Path(os.environ.get("RDMASCOPE_BUILD", ROOT / "build")).resolve()
TIMEOUT = 3600  # Seconds. Emulation on a busy machine is ten times slower than on a quiet one.
# A boot has been seen to spin for ever on a busy host. CPU time tells that from a slow one. No command runs twice.
BOOT_CPU_SECONDS = 60
BOOT_ATTEMPTS = 3

KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable no_timer_check init_on_alloc=0 "
    "norandmaps "  # QEMU would translate a program anew for each address that it is loaded at.
    "ipv6.disable_ipv6=1"  # Its chatter would spoil exact frame counts.
)
MEGABYTES = 1024
HARDWARE = f"""
    -M q35 -cpu max,la57=off -smp 2 -m {MEGABYTES} -nodefaults -display none -no-reboot
    -netdev hubport,id=n0,hubid=0 -device e1000e,netdev=n0,addr=3,romfile=,mac=52:54:00:00:00:01
    -netdev hubport,id=n1,hubid=0 -device e1000,netdev=n1,addr=4,romfile=,mac=52:54:00:00:00:02
    -fsdev local,id=host,path=/,security_model=none,readonly=on,multidevs=remap
    -device virtio-9p-pci,fsdev=host,mount_tag=host,addr=8
    -fsdev local,id=lab,path=.,security_model=none -device virtio-9p-pci,fsdev=lab,mount_tag=lab,addr=9
    -serial file:console -initrd initrd
""".split()


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@dataclass
class Guest:
    series: str
    folder: Path  # The guest's /run/lab: the only place where its writes last.
    iomem: str = ""
    connectx: str = ""  # The shape of its emulated ConnectX, if it has one.

    def read(self, name):
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _prepare(self, kernel, command):
        root = self.folder / "initramfs"
        shutil.copytree(kernel.boot_modules, root / "modules")
        shutil.copy("/bin/busybox", root)
        shutil.copy(LAB / "init.sh", root / "init")
        (root / "visible").write_text("".join(f"{path}\n" for path in (ROOT, BUILD, Path.cwd(), kernel.modules)))
        names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
        run("cpio", "--quiet", "-o", "-H", "newc", "-O", self.folder / "initrd", input=names, cwd=root)
        if self.series != "newest":  # The stub provider is written for the RDMA core of the two others.
            shutil.copy(kernel.lab_module("ibstub"), self.folder)
        if self.connectx:
            shutil.copy(kernel.lab_module("config_window"), self.folder)

        environment = {"PATH": f"{BUILD}:/usr/sbin:/usr/bin:/sbin:/bin:{LAB}/guest", "HOME": "/root", "LANG": "C.UTF-8"}
        environment |= {name: value for name, value in os.environ.items() if name.startswith("RDMASCOPE_")}
        environment |= {"RDMASCOPE_BUILD": BUILD, "RDMASCOPE_IN_GUEST": 1}
        steps = [["export", *(f"{name}={value}" for name, value in environment.items())],
                 ["mkdir", "-p", "/lib/modules"],
                 ["mount", "--bind", str(kernel.modules), "/lib/modules"],
                 ["ulimit", "-l", "unlimited"],
                 *([["sh", str(launch.BRING_UP)]] if self.connectx else []),
                 ["cd", str(Path.cwd())],
                 ["exec", "bash", "-c", command]]
        (self.folder / "command").write_text(" &&\n".join(map(shlex.join, steps)) + "\n")

    def booted(self):
        return (self.folder / "booted").exists()

    def _card(self, errors):
        if not self.connectx:
            return nullcontext()
        return launch.plugged(self.connectx, self.folder / "firmware.log", MEGABYTES, BUILD, errors)

    def _emulate(self, emulator, on_progress):
        deadline = time.monotonic() + TIMEOUT
        with (self.folder / "qemu").open("w") as log, self._card(log) as card:
            options = ["-accel", launch.ACCELERATOR, *card.qemu_options] if card else ["-accel", "tcg"]
            # The guest must not outlive us, however we end.
            qemu = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *emulator, *options], cwd=self.folder,
                                    pass_fds=card.qemu_descriptors if card else (), stdin=subprocess.DEVNULL,
                                    stdout=log, stderr=log)
            try:
                while qemu.poll() is None and time.monotonic() < deadline:
                    if not self.booted() and cpu_seconds(qemu.pid) > BOOT_CPU_SECONDS:
                        break
                    if card and card.process.poll() is not None:
                        break
                    time.sleep(0.2)
                    on_progress()
            finally:
                qemu.kill()
                qemu.wait()

    def run(self, command, on_progress=lambda: None):
        """Returns the command's exit status. Its output is in the files `stdout` and `stderr`."""
        kernel = kernels.kernel(self.series)
        self._prepare(kernel, command)
        arguments = f"{KERNEL_ARGUMENTS} iomem={self.iomem or IOMEM[self.series]}"
        emulator = ["qemu-system-x86_64", *HARDWARE, "-kernel", kernel.image, "-append", arguments]
        for _ in range(BOOT_ATTEMPTS):
            self._emulate(emulator, on_progress)
            if self.booted():
                break
        if not self.read("status"):
            raise LabError(f"the guest timed out or crashed:\n{self.read('qemu')}{self.read('console')[-4000:]}")
        return int(self.read("status"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", choices=IOMEM, default="6.1")
    parser.add_argument("--iomem", choices=["relaxed", "strict"], help="by default relaxed on 6.1, otherwise strict")
    parser.add_argument("--connectx", choices=launch.SHAPES, default="",
                        help="add an emulated ConnectX of this shape; plain --connectx means single")
    parser.add_argument("--keep", type=Path, metavar="DIR",
                        help="a new or empty folder in which to keep /run/lab, with the console and firmware.log")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="one shell command, or a program and its arguments")
    words = sys.argv[1:]
    # A shape that argparse knew to be optional would swallow the command.
    options = parser.parse_args(["--connectx=single" if word == "--connectx" and after not in launch.SHAPES else word
                                 for word, after in zip(words, [*words[1:], ""])])
    if not options.command:
        parser.error("give a command")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
        if any(options.keep.iterdir()):
            parser.error(f"{options.keep} is not empty")

    with nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="rdmascope-lab-") as folder:
        guest = Guest(options.kernel, Path(folder).resolve(), options.iomem, options.connectx)
        with (guest.folder / "stdout").open("w+b") as out, (guest.folder / "stderr").open("w+b") as err:

            def relay():
                for source, sink in ((out, sys.stdout), (err, sys.stderr)):
                    sink.buffer.write(source.read())
                    sink.flush()

            try:
                return guest.run(shlex.join(options.command) if options.command[1:] else options.command[0], relay)
            except LabError as error:
                print(f"lab: {error}", file=sys.stderr)
                return 125
            finally:
                relay()


if __name__ == "__main__":
    sys.exit(main())
