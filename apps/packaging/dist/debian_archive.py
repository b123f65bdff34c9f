"""Debian's packages for any architecture, from this machine's mirrors. It needs no root, and installs nothing."""
import subprocess
import sys
from pathlib import Path

BASE_RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """The command's output. If it fails, so does this program."""
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        sys.exit(f"{result.stdout[-4000:]}{result.stderr[-4000:]}dist: failed: {' '.join(map(str, command))}")
    return result.stdout


def suites(release: str) -> dict[str, str]:
    """The mirror of each suite of a release. Those of the base release include its security updates."""
    # Without --no-release-info, apt names only those sources whose lists it has fetched.
    listed = run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)",
                 "Component: main").splitlines()
    mirrors: dict[str, str] = {}
    for suite, mirror in (line.split(maxsplit=1) for line in listed):
        if suite in (BASE_RELEASE, f"{BASE_RELEASE}-updates", f"{BASE_RELEASE}-security"):
            mirrors.setdefault(suite, mirror)
    if BASE_RELEASE not in mirrors:
        sys.exit(f"dist: apt has no source for {BASE_RELEASE}; run this on Debian 12, or in a container of it")
    return mirrors if release == BASE_RELEASE else {release: mirrors[BASE_RELEASE]}


class Archive:
    """One release for one architecture, with package lists of its own in `folder`."""

    def __init__(self, release: str, architecture: str, folder: Path) -> None:
        self.folder = folder
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(
            f"{kind} [signed-by={KEYRING}] {mirror} {suite} main\n"
            for suite, mirror in suites(release).items() for kind in ("deb", "deb-src")))
        self.options = [f"-o{setting}" for setting in (
            f"Dir::Etc::SourceList={folder}/sources.list", "Dir::Etc::SourceParts=/dev/null", f"Dir::Cache={folder}",
            f"Dir::State::Lists={folder}/lists", "Dir::State::Status=/dev/null", "Acquire::Languages=none",
            f"APT::Architecture={architecture}", f"APT::Architectures={architecture}", "APT::Default-Release=")]
        self._apt_get("--error-on=any", "update")

    def _apt_get(self, *arguments: str) -> None:
        run("apt-get", "-qq", *self.options, *arguments, cwd=self.folder)

    def _deb(self, package: str) -> Path:
        self._apt_get("download", package)
        return next(self.folder.glob(f"{package}_*.deb"))

    def unpack(self, package: str, root: Path) -> list[Path]:
        """Unpacks a package, and returns its files."""
        names = run("dpkg-deb", "--vextract", self._deb(package), root).splitlines()
        return [root / name for name in names if not name.endswith("/")]

    def source_of(self, package: str) -> tuple[str, str]:
        """The name and version of the source package."""
        fields = "--showformat=${source:Package} ${source:Version}"
        name, version = run("dpkg-deb", fields, "--show", self._deb(package)).split()
        return name, version

    def unpack_source(self, package: str) -> Path:
        """The folder of a package's source, with Debian's patches applied."""
        name, version = self.source_of(package)
        self._apt_get("source", "--download-only", "--only-source", f"{name}={version}")
        run("dpkg-source", "--extract", next(self.folder.glob(f"{name}_*.dsc")), self.folder / name)
        return self.folder / name
