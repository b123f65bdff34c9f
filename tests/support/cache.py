"""A cache of what tests download or build once. Debian's packages are unpacked into it, never installed."""
import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")).resolve() / "rdmascope-lab"


class LabError(Exception):
    """The lab itself failed, rather than what it tests."""


class Unavailable(LabError):
    """This machine's package sources do not offer something that the lab can do without."""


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


class Backports:
    """The backports of another Debian release, from this machine's mirror. The system's apt is left as it is."""

    KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

    def __init__(self, release, folder):
        self.folder = Path(folder)
        # Without --no-release-info, apt names only those sources whose lists it has fetched.
        sources = run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
        own_release = platform.freedesktop_os_release().get("VERSION_CODENAME")
        mirror = dict(line.split(maxsplit=1) for line in sources.splitlines()).get(own_release)
        if not mirror:
            raise Unavailable(f"apt has no source for {own_release} from which to derive one for {release}-backports")
        (self.folder / "lists/partial").mkdir(parents=True)
        (self.folder / "sources.list").write_text("".join(
            f"deb [arch=amd64 signed-by={self.KEYRING}] {mirror} {suite} main\n"
            for suite in (release, f"{release}-backports")))
        self.options = [f"-o{setting}" for setting in (
            f"Dir::Etc::SourceList={folder}/sources.list", "Dir::Etc::SourceParts=/dev/null", f"Dir::Cache={folder}",
            f"Dir::State::Lists={folder}/lists", "Dir::State::Status=/dev/null", "Acquire::Languages=none")]
        self._apt("apt-get", "-qq", "--error-on=any", "update")
        self.options.append(f"-oAPT::Default-Release={release}-backports")

    def _apt(self, program, *arguments):
        try:
            return run(program, *self.options, *arguments, cwd=self.folder)
        except LabError as error:
            raise Unavailable(error) from None

    def dependencies(self, package, pattern):
        """The names of those direct dependencies of `package` that start with a pattern."""
        return re.findall(rf"Depends: ({pattern}\S*)", self._apt("apt-cache", "depends", package))

    def download(self, *packages):
        """The .deb files, in the order of `packages`."""
        self._apt("apt-get", "-qq", "download", *packages)
        return [next(self.folder.glob(f"{package}_*.deb")) for package in packages]


@contextmanager
def backports(release):
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Backports(release, folder)


def unpacked(*packages, architecture=None):
    """The cache's folder that holds the files of `packages`."""

    def unpack(folder):
        with downloaded(*packages, architecture=architecture) as debs:
            for deb in debs:
                run("dpkg-deb", "-x", deb, folder)

    return cached("+".join(filter(None, [*packages, architecture])), unpack)
