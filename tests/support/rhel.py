"""A root that holds RHEL 9's C library and nothing else, made of conda-forge's sysroot."""
import os
import shlex
import shutil

import pytest

from support.cache import LabError, cached, run

PACKAGES = {"x86_64": "sysroot_linux-64=2.34", "aarch64": "sysroot_linux-aarch64=2.34"}
# Its mounts exist only in a namespace of its own.
UNSHARE = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def c_library(arch):
    """A folder with lib64/ and the one locale of a minimal installation. Skips the test if it cannot be had."""

    def install(folder):
        if not shutil.which("micromamba"):
            pytest.skip(f"there is no micromamba to install conda-forge's {PACKAGES[arch]} with")
        try:
            run("micromamba", "create", "--yes", "--prefix", folder / "env", "--override-channels", "--channel",
                "conda-forge", PACKAGES[arch])
        except LabError as error:
            pytest.skip(str(error))
        for part in ("lib64", "usr/lib/locale/C.utf8"):
            shutil.copytree(folder / f"env/{arch}-conda-linux-gnu/sysroot" / part, folder / "root" / part)
        (folder / "root/lib").symlink_to("lib64")
        shutil.rmtree(folder / "env")

    return cached(f"rhel9-{arch}", install) / "root"


def make_root(folder):
    shutil.copytree(c_library("x86_64"), folder, symlinks=True)
    for name in ("dev", "proc", "sys", "run", "tmp", "etc"):
        (folder / name).mkdir()
    return folder


def entering(root, program, shared):
    """A script that runs `program` in `root`, where it sees the kernel's file systems and the folder `shared`."""
    (root / shared.relative_to("/")).mkdir(parents=True, exist_ok=True)
    visible = "/dev", "/proc", "/sys", str(shared)
    mounts = [shlex.join(["mount", "--rbind", path, f"{root}{path}"]) for path in visible]
    inner = " && ".join([*mounts, f'exec unshare --root={shlex.quote(str(root))} --wd="$PWD" "$0" "$@"'])
    return f'#!/bin/sh\nexec {shlex.join([*UNSHARE, "sh", "-c", inner, str(program)])} "$@"\n'
