"""usage: base.py DEBIAN-ARCHITECTURE ROOT

Makes ROOT, the image without rdmascope: glibc, a UTF-8 locale and terminal descriptions, all from Debian's packages.

The DaemonSet mounts the host's /usr over the image's. The host's rdma-core then runs on the loader, glibc and libnl
that it was built for, wherever the host keeps them. So /usr holds only what every host has too, and /lib leads
into it.
"""
import shutil
import sys
import tempfile
from pathlib import Path

from debian_archive import BASE_RELEASE, Archive, run

USER = "rdmascope:x:65532:65532::/:/sbin/nologin"
LINKS = {"lib": "usr/lib", "lib64": "usr/lib64"}
# libibverbs warns if it has no folder of drivers.
FOLDERS = {"usr/lib": 0o755, "usr/lib64": 0o755, "etc/libibverbs.d": 0o755, "run": 0o1777, "tmp": 0o1777}
# For each package, what is kept of it.
KEPT = {
    "libc6": ["lib*/ld-linux-*", "lib/*/ld-linux-*", "lib/*/libc.so.6", "lib/*/libm.so.6"],
    "libc-bin": ["usr/lib/locale/C.utf8/**/*"],
    "ncurses-base": ["lib/terminfo/*/*"],
}


def install(package: str, archive: Archive, unpacked: Path, root: Path) -> str:
    """Returns the package's notice."""
    archive.unpack(package, unpacked)
    for pattern in KEPT[package]:
        for file in (path for path in unpacked.glob(pattern) if not path.is_dir() or path.is_symlink()):
            target = root / str(file.relative_to(unpacked)).replace("lib/terminfo", "etc/terminfo")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target, follow_symlinks=False)
    # Where vulnerability scanners look, in an image without dpkg.
    status = root / "var/lib/dpkg/status.d"
    status.mkdir(parents=True, exist_ok=True)
    (status / package).write_text(run("dpkg-deb", "--field", next(archive.folder.glob(f"{package}_*.deb"))))
    source, version = archive.source_of(package)
    notice = (unpacked / "usr/share/doc" / package / "copyright").read_text()
    return f"==== Files of {package}, built from Debian's source package {source} {version}. ====\n\n{notice}"


def main(architecture: str, folder: str) -> None:
    root = Path(folder)
    for name, mode in FOLDERS.items():
        (root / name).mkdir(parents=True)
        (root / name).chmod(mode)
    for name, target in LINKS.items():
        (root / name).symlink_to(target)
    (root / "etc/passwd").write_text(f"root:x:0:0::/:/sbin/nologin\n{USER}\n")
    (root / "etc/group").write_text("root:x:0:\nrdmascope:x:65532:\n")
    (root / "etc/os-release").write_text(f'ID=debian\nVERSION_ID="12"\nVERSION_CODENAME={BASE_RELEASE}\n')
    with tempfile.TemporaryDirectory() as scratch:
        archive = Archive(BASE_RELEASE, architecture, Path(scratch, "apt"))
        notices = [install(package, archive, Path(scratch, package), root) for package in KEPT]
    documents = root / "opt/rdmascope/share/doc/rdmascope"
    documents.mkdir(parents=True)
    (documents / "NOTICES.image").write_text("\n\n".join(notices))


if __name__ == "__main__":
    main(*sys.argv[1:])
