#!/usr/bin/python3
"""usage: notices.py BUILD-DIRECTORY

Prints the notices of all code by others in the installed binaries. It asks ninja which headers were compiled and the
linker which archives were linked, then looks up the Debian package of each.
"""
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
LGPL = {"libcsv", "libmicrohttpd", "libmnl", "numactl"}

INTRODUCTION = """\
rdmascope's binaries contain code from the Debian source packages below.
"apt-get source NAME=VERSION" fetches one; Debian's snapshot archive keeps old versions.
"""
RELINKING = """
These are under the GNU Lesser General Public License, and are linked statically:
{libraries}.
You may replace them. In the source of this version of rdmascope, run "./dev dist ARCH", put your own archive in
build-dist/ARCH/libraries/usr/lib/ARCH-linux-gnu/, and run that command again. It relinks and repacks everything.
apps/packaging/dist/libraries.py has the options with which each library is configured. No source file is changed.
"""


@dataclass(frozen=True, order=True)
class Origin:
    source: str
    version: str
    copyright: Path = field(compare=False)


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True)


def installed_binaries(build: Path) -> list[str]:
    targets = json.loads((build / "meson-info/intro-targets.json").read_text())
    return [os.path.relpath(target["filename"][0], build) for target in targets
            if target["installed"] and target["type"] in ("executable", "shared library")]


def compiled_files(build: Path, binaries: list[str]) -> set[str]:
    """Headers, and what is embedded in generated sources."""
    steps = [name for name in output("ninja", "-t", "inputs", *binaries, cwd=build).splitlines()
             if name.endswith((".o", ".cpp")) and not name.startswith(("/", "../"))]
    return set(re.findall(r"(?m)^    (.+)", output("ninja", "-t", "deps", *steps, cwd=build)))


def linked_archives(build: Path, binary: str) -> set[str]:
    """Those of which the linker takes a member."""
    words = shlex.split(output("ninja", "-t", "commands", "-s", binary, cwd=build))
    with tempfile.TemporaryDirectory() as scratch:
        words[words.index("-o") + 1] = f"{scratch}/binary"
        return set(re.findall(r"(?m)^\((.+\.a)\)", output(*words, "-Wl,--trace,--trace", cwd=build)))


def unpacked_origins(build: Path) -> dict[Path, Origin]:
    """The files that dist/libraries.py has put beside this build, if any."""
    listing = build.parent / "libraries/origins.json"
    entries = json.loads(listing.read_text()) if listing.exists() else []
    return {Path(file): Origin(entry["source"], entry["version"], Path(entry["copyright"]))
            for entry in entries for file in entry["files"]}


def installed_origins(files: set[Path]) -> dict[Path, Origin]:
    """It fails if a file is from no package, since the notices would be incomplete."""
    found = output("dpkg-query", "--search", *files).splitlines()
    owners = {Path(path): packages.split(", ")[0] for packages, path in (line.split(": ", 1) for line in found)
              if "diversion" not in packages}
    fields = "${binary:Package} ${Package} ${source:Package} ${source:Version}\n"
    rows = map(str.split, output("dpkg-query", "--show", f"--showformat={fields}", *set(owners.values())).splitlines())
    origins = {owner: Origin(source, version, Path("/usr/share/doc", name, "copyright"))
               for owner, name, source, version in rows}
    return {path: origins[owner] for path, owner in owners.items()}


def origins_in(build: Path) -> tuple[set[Origin], set[Origin]]:
    """All of them, and those that gave an archive."""
    binaries = installed_binaries(build)
    unpacked = unpacked_origins(build)

    def foreign(names: set[str]) -> set[Path]:
        paths = {(build / name).resolve() for name in names}
        return {path for path in paths
                if path in unpacked or not (path.is_relative_to(SOURCE) or path.is_relative_to(build))}

    archives = foreign({archive for binary in binaries for archive in linked_archives(build, binary)})
    files = archives | foreign(compiled_files(build, binaries))
    origins = unpacked | installed_origins(files - unpacked.keys())
    return {origins[file] for file in files}, {origins[archive] for archive in archives}


def main(build: str) -> None:
    origins, linked = origins_in(Path(build).resolve())
    print(INTRODUCTION)
    for origin in sorted(origins):
        print(f"  {origin.source:24} {origin.version:28} {'linked' if origin in linked else 'compiled in'}")
    if replaceable := [f"{origin.source} {origin.version}" for origin in sorted(linked) if origin.source in LGPL]:
        print(RELINKING.format(libraries=", ".join(replaceable)), end="")

    notices = {f"{origin.source} {origin.version}": origin.copyright.read_text() for origin in sorted(origins)}
    # Debian's notices refer to licences that other systems do not have.
    for name in sorted(set(re.findall(r"/usr/share/common-licenses/[-\w.]*\w", "".join(notices.values())))):
        if Path(name).exists():
            notices[name] = Path(name).read_text()
    for title, text in notices.items():
        print(f"\n\n==== {title} ====\n\n{text}", end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
