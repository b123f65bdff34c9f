"""usage: libraries.py ARCH FOLDER

Fills FOLDER with static libraries and headers for ARCH. It also leaves meson.ini, which makes meson build against them,
and origins.json, which tells notices.py where each file came from.
"""
import json
import os
import platform
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from debian_archive import BASE_RELEASE, Archive, run

DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
CCACHE = ["ccache"] if shutil.which("ccache") else []


@dataclass(frozen=True)
class Compile:
    """Makes libNAME.a from a few C++ files of the source package."""

    name: str
    files: str

    def build(self, source: Path, triplet: str) -> Path:
        for file in self.files.split():
            run(*CCACHE, f"{triplet}-g++", "-O2", "-fPIC", "-DNDEBUG", "-I.", "-Iinclude", "-c", file, cwd=source)
        run(f"{triplet}-ar", "rcs", f"lib{self.name}.a", *sorted(source.glob("*.o")), cwd=source)
        return source / f"lib{self.name}.a"


@dataclass(frozen=True)
class Configure:
    """Makes libNAME.a in one folder of a source package that uses autotools."""

    name: str
    folder: str
    options: str

    def build(self, source: Path, triplet: str) -> Path:
        run("./configure", f"--host={triplet}", f"--build={platform.machine()}-linux-gnu", "--prefix=/usr",
            "--localstatedir=/var", "--enable-static", "--disable-shared", "--with-pic", "CFLAGS=-O2",
            "--disable-dependency-tracking", *self.options.split(), cwd=source)
        run("make", f"-j{len(os.sched_getaffinity(0))}", "-C", self.folder, f"lib{self.name}.la", cwd=source)
        return source / self.folder / f".libs/lib{self.name}.a"


@dataclass(frozen=True)
class Package:
    name: str
    rebuild: Compile | Configure | None = None  # Where Debian has no archive, or one that needs too much.
    release: str = BASE_RELEASE


PACKAGES = [
    Package("libbsd-dev"),
    Package("libcli11-dev"),
    Package("libcsv-dev"),
    Package("libdpdk-dev"),
    Package("libfmt-dev", Compile("fmt", "src/format.cc")),
    # For its unwinder alone. GCC 12's calls _dl_find_object, which came with glibc 2.35.
    Package("libgcc-11-dev"),
    # Debian's archive needs udev, and would load the host's plugins.
    Package("libhwloc-dev", Configure("hwloc", "hwloc", "--disable-io --disable-libudev --disable-libxml2 "
                                      "--disable-plugins --disable-cairo")),
    Package("libhwy-dev", Compile("hwy", "hwy/per_target.cc hwy/targets.cc")),
    # rdma-core's headers. Its libraries are the host's, and are loaded at run time.
    Package("libibumad-dev"),
    Package("libibverbs-dev"),
    # Debian's archive needs GnuTLS.
    Package("libmicrohttpd-dev", Configure("microhttpd", "src/microhttpd", "--disable-https --disable-curl "
                                           "--disable-bauth --disable-dauth --disable-postprocessor "
                                           "--disable-httpupgrade --disable-doc --disable-examples")),
    Package("libmnl-dev", release="trixie"),  # Debian 12's has no archive.
    Package("libncurses-dev"),
    Package("libnuma-dev"),
    Package("libtomlplusplus-dev"),
    Package("libutfcpp-dev"),
    Package("libzstd-dev"),
    Package("nlohmann-json3-dev"),
    Package("zlib1g-dev"),
]


def install(package: Package, archive: Archive, root: Path, triplet: str) -> dict[str, Any]:
    """Returns the package's entry in origins.json."""
    files = archive.unpack(package.name, root)
    documents = root / "usr/share/doc" / package.name
    if documents.is_symlink():  # Its notice is in another package of the same source.
        archive.unpack(documents.readlink().name, root)
    if package.rebuild:
        print(f"dist: compiling lib{package.rebuild.name} for {triplet}", file=sys.stderr)
        built = package.rebuild.build(archive.unpack_source(package.name), triplet)
        files.append(shutil.copy(built, root / "usr/lib" / triplet / built.name))
    source, version = archive.source_of(package.name)
    return {"source": source, "version": version, "copyright": str(documents / "copyright"),
            "files": list(map(str, files))}


def make_static(root: Path, triplet: str) -> None:
    """Leaves the linker only archives to choose from, and points pkg-config's files at them."""
    libdir = root / "usr/lib" / triplet
    for shared in list(root.rglob("*.so")) + list(root.rglob("*.so.*")):
        shared.unlink()
    (libdir / "libgcc_eh.a").symlink_to(root / "usr/lib/gcc" / triplet / "11/libgcc_eh.a")
    # DPDK needs strlcpy. Other members of libbsd would be linked in place of glibc's functions, getentropy for one.
    members = run(f"{triplet}-ar", "t", libdir / "libbsd.a").split()
    run(f"{triplet}-ar", "d", libdir / "libbsd.a", *(member for member in members if member != "strlcpy.o"))
    for description in root.rglob("*.pc"):
        if description.is_symlink():
            continue
        text = re.sub(r"(?m)^Requires\.private:.*", "", description.read_text())
        # toml++ also works from its headers alone.
        text = re.sub(r"-ltomlplusplus|-DTOML_\S+", "", text)
        text = text.replace("\nLibs:", f"\nLibs: -L{libdir}")
        description.write_text(re.sub(r"(?<==)/usr\b", lambda _: str(root / "usr"), text))


def meson_settings(root: Path, arch: str, triplet: str) -> str:
    compile_args = ["-isystem", f"{root}/usr/include", "-isystem", f"{root}/usr/include/{triplet}",
                    f"-ffile-prefix-map={root}="]
    # --gc-sections also drops std::random_device, which nothing uses and which needs glibc 2.36.
    link_args = [f"-L{root}/usr/lib/{triplet}", "-static-libgcc", "-static-libstdc++", "-Wl,--exclude-libs,ALL",
                 "-Wl,--gc-sections", "-Wl,-z,relro,-z,now"]
    # The man page and the completion are written by a program of the build.
    emulator = {} if arch == platform.machine() else {"exe_wrapper": [f"qemu-{arch}", "-L", f"/usr/{triplet}"]}
    sections: dict[str, dict[str, Any]] = {
        "host_machine": {"system": "linux", "cpu_family": arch, "cpu": arch, "endian": "little"},
        "binaries": {"c": [*CCACHE, f"{triplet}-gcc"], "cpp": [*CCACHE, f"{triplet}-g++"], "ar": f"{triplet}-ar",
                     "strip": f"{triplet}-strip", "pkgconfig": "pkgconf", **emulator},
        "properties": {"pkg_config_libdir": [f"{root}/usr/lib/{triplet}/pkgconfig", f"{root}/usr/share/pkgconfig"]},
        "built-in options": {"c_args": compile_args, "cpp_args": compile_args, "c_link_args": link_args,
                             "cpp_link_args": link_args},
    }
    return "".join(f"[{name}]\n" + "".join(f"{key} = {value!r}\n" for key, value in section.items())
                   for name, section in sections.items())


def main(arch: str, folder: str) -> None:
    root, triplet = Path(folder).resolve(), f"{arch}-linux-gnu"
    root.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        archives = {release: Archive(release, DEBIAN_NAMES[arch], Path(scratch, release))
                    for release in {package.release for package in PACKAGES}}
        origins = [install(package, archives[package.release], root, triplet) for package in PACKAGES]
    make_static(root, triplet)
    (root / "origins.json").write_text(json.dumps(origins))
    (root / "meson.ini").write_text(meson_settings(root, arch, triplet))


if __name__ == "__main__":
    main(*sys.argv[1:])
