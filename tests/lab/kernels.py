"""Debian's kernels, and the modules built for them. They are unpacked into a cache, never installed."""
import functools
import lzma
import re
import shutil
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from support.cache import backports, cached, digest, downloaded, run

LAB = Path(__file__).resolve().parent
PACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
NEWEST_RELEASE = "trixie"  # Its backports have Debian's newest kernel.

# A small part of the package. `modprobe` in the guest finds these modules and no others.
KEPT = re.compile(
    r"/vmlinuz|/modules\.\w+|/kernel/(crypto|lib|virt|net/(9p|ipv4|ipv6|psample|tls|xfrm)"
    r"|fs/(9p|netfs|fscache|overlayfs|configfs)|drivers/(virtio|vfio|pci|uio|infiniband/(core|sw|hw/mlx5)"
    r"|net/(bonding|ethernet/(intel/e1000e?|mellanox/(mlx5|mlxfw)))))/|/drivers/net/[^/]+$"
)
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "e1000e", "e1000", "rdma_rxe", "veth"]
FWCTL_SOURCES = [f"drivers/fwctl/{folder}{name}" for folder in ("", "mlx5/") for name in ("Makefile", "main.c")]


@contextmanager
def contents(deb):
    """A package's files, as an archive that can be read once from start to end."""
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as unpacker:
        with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
            yield archive


def save(archive, member, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(archive.extractfile(member).read())


def unpack_kernel(debs, folder):
    """Returns the kernel's version."""
    for deb in debs:
        with contents(deb) as archive:
            for member in archive:
                if member.isfile() and KEPT.search(member.name):
                    name = member.name.removeprefix("./").removeprefix("usr/")
                    save(archive, member, folder / ("vmlinuz" if "vmlinuz" in name else name))
    return next((folder / "lib/modules").iterdir()).name


def index_modules(folder, version, boot_modules):
    run("depmod", "-b", folder, version)
    plan = run("modprobe", "-C", "/dev/null", "-d", folder, "-S", version, "-a", "--show-depends", *boot_modules)
    (folder / "boot-modules").mkdir()
    for place, path in enumerate(map(Path, dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", plan, re.MULTILINE)))):
        code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        (folder / f"boot-modules/{place:02}-{path.name.removesuffix('.xz')}").write_bytes(code)


def unpack_headers(debs, folder, version):
    for deb in debs:
        run("dpkg-deb", "-x", deb, folder)
    makefile = folder / f"usr/src/linux-headers-{version}/Makefile"
    makefile.write_text(re.sub("(?<=[ =])/usr/src/", f"{folder}/usr/src/", makefile.read_text()))


def build_modules(folder, version, sources, *settings):
    headers = folder / f"usr/src/linux-headers-{version}"
    run("make", "-s", "-j2", "-C", headers, f"M={sources}", "CONFIG_DEBUG_INFO_BTF_MODULES=", *settings, "modules")


class Kernel:
    """A kernel of this machine's own Debian release."""

    def __init__(self, series):
        self.series = series
        self.folder = cached(f"linux-{series}-{digest(KEPT.pattern, BOOT_MODULES, FWCTL_SOURCES)}", self._unpack)
        self.modules = self.folder / "lib/modules"
        self.version = next(self.modules.iterdir()).name
        self.image = self.folder / "vmlinuz"
        self.boot_modules = self.folder / "boot-modules"  # Uncompressed, and named in the order of loading.

    def _unpack(self, folder):
        with downloaded(PACKAGES[self.series], dependencies="linux-image") as debs:
            version = unpack_kernel(debs, folder)
        # Soft-RoCE asks for crc32_generic at run time, so depmod does not list it.
        index_modules(folder, version, ["crc32_generic", *BOOT_MODULES])

    def _unpack_headers(self, folder):
        with downloaded(f"linux-headers-{self.version}", dependencies="linux-(?:headers|kbuild)") as debs:
            unpack_headers(debs, folder, self.version)

    def _build(self, sources):
        headers = cached(f"headers-{self.version}", self._unpack_headers)
        build_modules(headers, self.version, sources)

    def lab_module(self, name):
        """The path of the module that is built from the lab's folder `name`."""
        sources = {path.name: path.read_text() for path in sorted((LAB / name).iterdir())}

        def build(folder):
            for file, text in sources.items():
                (folder / file).write_text(text)
            self._build(folder)

        return cached(f"{name}-{self.version}-{digest(sources)}", build) / f"{name}.ko"


def write_script(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)


def adapt_build_tools(tree):
    """Lets a newer release's kernel build run here."""
    libraries = tree / "usr/lib/x86_64-linux-gnu"
    for tool in list(tree.glob("usr/lib/linux-kbuild-*/**/*.real-*")):  # modpost and objtool need a newer C library.
        program = tool.rename(f"{tool}.elf")
        write_script(tool, f'exec "{libraries}/ld-linux-x86-64.so.2" --library-path "{libraries}" "{program}" "$@"')
    write_script(tree / "cc", 'exec gcc "${@/#-fstrict-flex-arrays*/-pipe}"')  # gcc 12 lacks this option.


def extract_fwctl(source_deb, folder):
    """Stops at the last file that it wants, which saves decompressing most of the source."""
    wanted = set(FWCTL_SOURCES)
    with contents(source_deb) as package:
        tarball = next(member for member in package if re.search(r"/linux-source-[\d.]+\.tar", member.name))
        with lzma.open(package.extractfile(tarball)) as plain, tarfile.open(fileobj=plain, mode="r|") as source:
            for member in source:
                name = member.name.partition("/")[2]
                if name in wanted:
                    save(source, member, folder / name)
                    wanted.remove(name)
                    if not wanted:
                        break
    return folder / "drivers/fwctl"


class NewestKernel(Kernel):
    """Debian's newest kernel, with the fwctl modules that Debian leaves out. Raises Unavailable if apt lacks it."""

    def _unpack(self, folder):
        with backports(NEWEST_RELEASE) as apt:
            (image,) = apt.dependencies("linux-image-amd64", "linux-image-")
            parts = apt.dependencies(image, "linux-(?:base|binary|modules)-")
            version = unpack_kernel(apt.download(image, *parts), folder)
            # The headers are fetched now and kept, since old versions leave the suite.
            package = f"linux-headers-{version}"
            debs = apt.download(package, *apt.dependencies(package, "linux-(?:headers|kbuild)"), "libc6", "libelf1t64")
            unpack_headers(debs, folder / "headers", version)
            adapt_build_tools(folder / "headers")
            (source_deb,) = apt.download("linux-source-" + re.match(r"\d+\.\d+", version)[0])
            sources = extract_fwctl(source_deb, apt.folder)
            self._build_with(folder / "headers", version, sources, "CONFIG_FWCTL=m", "CONFIG_FWCTL_MLX5=m")
            for module in sources.rglob("*.ko"):
                shutil.copy(module, folder / f"lib/modules/{version}/kernel/drivers")
        index_modules(folder, version, BOOT_MODULES)

    @staticmethod
    def _build_with(headers, version, sources, *settings):
        older_compiler = f"CC={headers}/cc", "CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT=", "CONFIG_CC_OPT_INLINE_MEMSET="
        build_modules(headers, version, sources, *older_compiler, *settings)

    def _build(self, sources):
        self._build_with(self.folder / "headers", self.version, sources)


@functools.cache
def kernel(series):
    return NewestKernel(series) if series == "newest" else Kernel(series)
