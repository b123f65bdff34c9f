"""A cache of what tests download or build once. Debian's packages are unpacked into it, never installed."""
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")).resolve() / "rdmascope-lab"


class LabError(Exception):
    """The lab itself failed, rather than what it tests."""


def run(*command, **options):
    path = os.environ["PATH"] + ":/usr/sbin:/sbin"
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path}, **options)
    if result.returncode != 0:
        raise LabError(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def cached(name, make):
    """The cache's folder `name`, which `make` fills once however many processes ask."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / "ready").touch()
    return folder


@contextmanager
def downloaded(*packages, dependencies="(?!)", architecture=None):
    """The .deb files of `packages` and of those of their dependencies that match a pattern."""

    def download(folder, *options):
        needed = re.findall(rf"Depends: ({dependencies}\S*)", run("apt-cache", *options, "depends", *packages))
        run("apt-get", *options, "-qq", "download", *packages, *needed, cwd=folder)

    def download_with_own_lists(folder):
        """They need no root, and leave the system's lists and architectures as they are."""
        Path(folder, "lists/partial").mkdir(parents=True)
        settings = [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}"]
        if architecture:
            settings += [f"APT::Architecture={architecture}", f"APT::Architectures={architecture}",
                         "Dir::State::Status=/dev/null"]
        options = [f"-o{setting}" for setting in settings]
        run("apt-get", *options, "-qq", "update")
        download(folder, *options)

    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        try:
            (download_with_own_lists if architecture else download)(folder)
        except LabError:
            if architecture:
                raise
            download_with_own_lists(folder)  # Mirrors drop old versions, so the system's lists may be too old.
        yield list(Path(folder).glob("*.deb"))


def unpacked(*packages, architecture=None):
    """The cache's folder that holds the files of `packages`."""

    def unpack(folder):
        with downloaded(*packages, architecture=architecture) as debs:
            for deb in debs:
                run("dpkg-deb", "-x", deb, folder)

    return cached("+".join(filter(None, [*packages, architecture])), unpack)
