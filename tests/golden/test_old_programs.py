"""A program and the C library, built from an earlier release's sources, beside this build."""
import os
import re
import subprocess

import pytest

from support.cache import run
from support.product import BUILD, PATIENCE, ROOT, engine

RELEASES = {"0.1": "fe168d1"}
READER = "description files locations mapping reader status".split()

pytestmark = pytest.mark.long


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """A folder with the release's librdmascope.so.1, and its example program linked with that."""
    folder = tmp_path_factory.mktemp(request.param)
    run("git", "archive", "-o", folder / "sources.tar", RELEASES[request.param], "engine", "apps/examples", cwd=ROOT)
    run("tar", "xf", "sources.tar", cwd=folder)
    sources = [*(path for part in ("base", "model", "ring/client") for path in folder.glob(f"engine/{part}/*.cpp")),
               *(folder / f"engine/ring/{name}.cpp" for name in READER)]
    (folder / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    run("c++", "-std=gnu++20", "-shared", "-fPIC", "-I.", f'-DRDMASCOPE_VERSION="{request.param}"', "all.cpp",
        "-Wl,--version-script=engine/ring/client/version.map,-soname,librdmascope.so.1", "-o", "librdmascope.so.1",
        cwd=folder)
    run("cc", "-Iengine/ring/client", "apps/examples/consumer.c", "librdmascope.so.1", "-o", "consumer", cwd=folder)
    return folder


@pytest.mark.parametrize("library", ["its own", "this build's"])
def test_its_example_reads_this_builds_rings(release, library, tmp_path):
    libraries = release if library == "its own" else BUILD / "engine/ring/client"
    with engine(tmp_path, "--demo", "--owners") as running:
        result = subprocess.run([release / "consumer", running.ring, "2000"], capture_output=True, text=True,
                                env=os.environ | {"LD_LIBRARY_PATH": str(libraries)}, timeout=PATIENCE)
    rates = re.findall(r"^\S+ \(simulated\) frame \d+: (\d+\.\d+) Gb/s in, \d+ frames lost$", result.stdout, re.M)
    assert (result.returncode, len(rates)) == (0, 2000), result.stdout + result.stderr
    assert any(0 < float(rate) for rate in rates)  # So many lines outlast the gaps in the traffic.
