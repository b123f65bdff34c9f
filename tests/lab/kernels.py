"""Debian's kernels, and the stub provider built for them. They are unpacked into a cache, never installed."""
import lzma
import re
import subprocess
import tarfile
from pathlib import Path

from support.cache import cached, digest, downloaded, run

LAB = Path(__file__).resolve().parent
PACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}

# A small part of the package. `modprobe` in the guest finds these modules and no others.
KEPT = re.compile(
    r"boot/vmlinuz|/modules\.\w+|/kernel/(crypto|lib|virt|net/(9p|ipv4|ipv6)|fs/(9p|netfs|fscache|overlayfs|configfs)"
    r"|drivers/(virtio|vfio|pci|uio|infiniband/(core|sw)|net/ethernet/intel/e1000e?))/|/drivers/net/[^/]+$"
)
# Soft-RoCE asks for crc32_generic at run time, so depmod does not list it.
BOOT_MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "e1000e", "e1000", "crc32_generic", "rdma_rxe", "veth"]


class Kernel:
    def __init__(self, series):
        self.series = series
        self.folder = cached(f"linux-{series}-{digest(KEPT.pattern, BOOT_MODULES)}", self._unpack)
        self.modules = self.folder / "lib/modules"
        self.version = next(self.modules.iterdir()).name
        self.image = self.folder / f"boot/vmlinuz-{self.version}"
        self.boot_modules = self.folder / "boot-modules"  # Uncompressed, and named in the order of loading.

    def _unpack(self, folder):
        with downloaded(PACKAGES[self.series], dependencies="linux-image") as debs:
            for deb in debs:
                with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE) as unpacker:
                    with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
                        for member in archive:
                            if member.isfile() and KEPT.search(member.name):
                                target = folder / member.name.removeprefix("./").removeprefix("usr/")
                                target.parent.mkdir(parents=True, exist_ok=True)
                                target.write_bytes(archive.extractfile(member).read())
        version = next((folder / "lib/modules").iterdir()).name
        run("depmod", "-b", folder, version)
        plan = run("modprobe", "-C", "/dev/null", "-d", folder, "-S", version, "-a", "--show-depends", *BOOT_MODULES)
        (folder / "boot-modules").mkdir()
        for place, path in enumerate(map(Path, dict.fromkeys(re.findall(r"^insmod (.*\.ko\S*)", plan, re.MULTILINE)))):
            code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            (folder / f"boot-modules/{place:02}-{path.name.removesuffix('.xz')}").write_bytes(code)

    def _unpack_headers(self, folder):
        with downloaded(f"linux-headers-{self.version}", dependencies="linux-(?:headers|kbuild)") as debs:
            for deb in debs:
                run("dpkg-deb", "-x", deb, folder)
        makefile = folder / f"usr/src/linux-headers-{self.version}/Makefile"
        makefile.write_text(makefile.read_text().replace(" /usr/src/", f" {folder}/usr/src/"))

    def stub_provider(self):
        """The path of ibstub.ko."""
        sources = {path.name: path.read_text() for path in sorted((LAB / "ibstub").iterdir())}

        def build(folder):
            headers = cached(f"headers-{self.version}", self._unpack_headers) / f"usr/src/linux-headers-{self.version}"
            for name, text in sources.items():
                (folder / name).write_text(text)
            run("make", "-s", "-C", headers, f"M={folder}", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")

        return cached(f"ibstub-{self.version}-{digest(sources)}", build) / "ibstub.ko"
