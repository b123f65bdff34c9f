"""The manual's recipes for jobs, under Debian's Slurm. slurm.sh starts it, out of reach of this host's network."""
import json
import os
import subprocess

import pytest

from kernels import LAB
from support.cache import unpacked
from support.capture_format import Capture
from support.manual import listings
from support.product import BUILD, ROOT, rdmascope

pytestmark = [pytest.mark.long, pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root")]

TRAINING = """#!/bin/bash
date +%s%N >"began.$SLURMD_NODENAME"
sleep 1
date +%s%N >"ended.$SLURMD_NODENAME"
[[ $SLURMD_NODENAME == node1 ]] && exit 0
echo '[rank1]:[E] [Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8, OpType=ALLREDUCE)' >&2
exit 6
"""


def test_a_job_is_recorded_on_every_node_from_start_to_end_and_its_timeout_is_marked(tmp_path):
    slurm = unpacked("slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins")
    (script,) = listings("deploying.md#record-a-job", "bash")
    (tmp_path / "job.sh").write_text(script.replace("/usr/share/rdmascope", str(ROOT / "apps/examples")))
    (tmp_path / "train.sh").write_text(TRAINING)
    (tmp_path / "train.sh").chmod(0o755)
    unshare = "unshare", "--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"
    subprocess.run([*unshare, LAB / "slurm.sh", slurm],
                   cwd=tmp_path, env=os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}, check=True, timeout=240)

    assert (tmp_path / "status").read_text() == "6\n", (tmp_path / "job.out").read_text()
    for node in "node1", "node2":
        (path,) = tmp_path.glob(f"rdmascope-1/{node}-*.rsc")
        capture = Capture(path)
        times = [frame.time_ns for frame in capture.frames()]
        began, ended = (int((tmp_path / f"{name}.{node}").read_text()) for name in ("began", "ended"))
        assert capture.closed and min(times) < began and ended < max(times)
    (trigger,) = json.loads(rdmascope("analyze", tmp_path / "rdmascope-1", "--json").stdout)["triggers"]
    assert trigger["host"] == "node2" and trigger["reason"].startswith("job 1: NCCL: Watchdog caught")
