"""What the guest needs beside the image. No runtime is installed on this machine, or started outside the guest."""
import shutil
import subprocess
from pathlib import Path

import pytest

from kernels import NEWEST_RELEASE
from support import rhel
from support.cache import LabError, backports, cached, run, unpacked

RUNTIMES = ("conmon containerd containernetworking-plugins crun libassuan0 libdevmapper1.02.1 libgpgme11 libsubid4 "
            "libyajl2 podman runc").split()
VERBS = {"libibverbs1": "libibverbs.so.1", "ibverbs-providers": "libmlx5.so.1", "libnl-3-200": "libnl-3.so.200",
         "libnl-route-3-200": "libnl-route-3.so.200"}
KUBERNETES = "1.34"


def runtimes():
    return unpacked(*RUNTIMES)


def kubernetes():
    """A folder whose bin/ has conda-forge's kubelet, kube-apiserver and etcd. Skips the test if they cannot be had."""

    def install(folder):
        if not shutil.which("micromamba"):
            pytest.skip("there is no micromamba to install conda-forge's kubernetes-server with")
        try:
            run("micromamba", "create", "--yes", "--prefix", folder / "env", "--override-channels", "--channel",
                "conda-forge", f"kubernetes-server={KUBERNETES}", "etcd")
        except LabError as error:
            pytest.skip(str(error))

    return cached(f"kubernetes-{KUBERNETES}", install) / "env"


def host_with_a_newer_glibc():
    """Its rdma-core cannot run on the image's glibc, and neither can Ubuntu 24.04's."""

    def unpack(folder):
        with backports(NEWEST_RELEASE) as apt:
            for deb in apt.download("libc6", *VERBS):
                run("dpkg-deb", "-x", deb, folder)

    return cached(f"verbs-{NEWEST_RELEASE}", unpack)


def make_host_like_rhel(folder):
    """RHEL 9's C library, with this machine's rdma-core beside it in /usr/lib64."""
    shutil.copytree(rhel.c_library("x86_64") / "lib64", folder / "usr/lib64")
    for soname in VERBS.values():
        shutil.copy(Path("/lib/x86_64-linux-gnu", soname), folder / "usr/lib64")


def make_pause_image(name, archive):
    """The process that holds a pod's namespaces."""
    folder = archive.parent / "pause"
    image = f"{folder}:{name}"
    for step in (["init", "--layout", folder], ["new", "--image", image],
                 ["insert", "--rootless", "--image", image, "/bin/busybox", "/sleep"],
                 ["config", "--image", image, "--config.entrypoint", "/sleep", "--config.cmd", "1d"]):
        run("umoci", *step)
    subprocess.run(["tar", "-cf", archive, "-C", folder, "."], check=True)
