"""rdma-core is loaded at run time: a library that cannot be used costs one source, and the message names its package.

A file of the same name on LD_LIBRARY_PATH hides the real library. tests/lab/test_image.py runs where there is none.
"""
import os
import re

import pytest

from support.product import BUILD, dump, rdmascope
from support.sysfs_tree import SysfsTree, mlx5_port

PACKAGES = {"libibverbs.so.1": "libibverbs1 on Debian or Ubuntu, or libibverbs on RHEL",
            "libmlx5.so.1": "ibverbs-providers on Debian or Ubuntu, or libibverbs on RHEL"}


@pytest.fixture
def tree(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    tree.add("mlx5_absent_0", mlx5_port({"np_cnp_sent": 777}), pci="0000:10:00.0", driver="mlx5_core")
    return tree


def hiding(soname, folder, content=b""):
    (folder / soname).write_bytes(content)
    return os.environ | {"LD_LIBRARY_PATH": str(folder)}


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("soname", PACKAGES)
def test_without_a_verbs_library_only_devx_is_lost(soname, tree, tmp_path):
    env = hiding(soname, tmp_path)
    (frame,) = dump("--sysfs-root", tree, "--count", 1, "--counters", "np_cnp_sent", env=env)
    assert frame["values"] == {"np_cnp_sent": 777}
    log = rdmascope("dump", "--sysfs-root", tree, "--source", "devx", status=1, env=env).stderr
    for text in (log, rdmascope("doctor", "--sysfs-root", tree, env=env).stdout):
        assert re.search(rf"cannot load {soname} \(.*file too short\); install {PACKAGES[soname]}", words(text)), text


def test_a_library_that_lacks_a_function_is_called_out_of_date(tree, tmp_path):
    env = hiding("libmlx5.so.1", tmp_path, (BUILD / "tests/support/libfailing_reads.so").read_bytes())
    log = rdmascope("dump", "--sysfs-root", tree, "--source", "devx", status=1, env=env).stderr
    assert "undefined symbol: mlx5dv_open_device, version MLX5_1.7); update ibverbs-providers" in log


def test_a_host_without_infiniband_does_not_miss_libibumad(tmp_path):
    env = hiding("libibumad.so.3", tmp_path)
    assert "cannot load" not in rdmascope("list", "--source", "mad,sysfs", env=env).stderr


def test_commands_that_read_files_load_none_of_it(tree, tmp_path):
    def loaded(*arguments):
        log = rdmascope(*arguments, env=os.environ | {"LD_DEBUG": "files"}).stderr
        return set(re.findall(r"file=(lib(?:ib|mlx)\w+)", log))

    capture = tmp_path / "run.rdma"
    assert loaded("record", "--sysfs-root", tree, "--duration", "100ms", "-o", capture) == {"libibverbs", "libmlx5"}
    assert loaded("analyze", capture) == loaded("export", capture, "-o", tmp_path / "run.csv") == set()
