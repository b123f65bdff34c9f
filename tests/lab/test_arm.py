"""The vector kernels and the ring, built for aarch64 with the product's own flags and run under qemu-user."""
import json
import re
import shlex
import subprocess

import pytest

from support.cache import run, unpacked
from support.product import BUILD, ROOT

pytestmark = pytest.mark.xdist_group("arm")

COMPILER = "aarch64-linux-gnu-g++"
SOURCES = re.compile(r"engine/(base/(bus_guard|error|log|quantity|text|thread)|model/(counter|roles|schema\w*)|simd/\w+"
                     r"|ring/(?!feed|tap)\w+)\.cpp"
                     r"|tests/(unit/simd/\w+|unit/ring/(harness|protocol_test)|support/child)\.cpp")
# QEMU's CPU, and the instruction set that must be chosen on it. Vector lengths are in bytes.
CPUS = {
    "neon": ("neoverse-n1", "NEON"),
    "sve-256": ("a64fx,sve-default-vector-length=32", "SVE_256"),
    "sve-512": ("a64fx", "SVE"),
    "sve2-128": ("max,sve-default-vector-length=16", "SVE2_128"),
    "sve2-384": ("max,sve-default-vector-length=48", "SVE2"),
    "sve2-2048": ("max,sve-default-vector-length=256", "SVE2"),
}


def native_commands():
    """The command that compiles each source file, be it as a part of a unity build."""
    commands = {}
    for step in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = BUILD / step["file"]
        parts = re.findall(r"^#include<(.*)>", unit.read_text(), re.M) if "-unity" in unit.name else [unit]
        commands |= {(BUILD / part).resolve(): step["command"] for part in parts}
    return commands


def cross_compile(folder):
    """Repeats the native build's commands with the other compiler. Yields the objects."""
    for source, command in native_commands().items():
        if source.is_relative_to(ROOT) and SOURCES.fullmatch(str(source.relative_to(ROOT))):
            words = shlex.split(command)
            launcher = words[:1] if words[0].endswith("ccache") else []
            target = folder / f"{source.parent.name}-{source.stem}.o"
            run(*launcher, COMPILER, *words[len(launcher) + 1:words.index("-MD")], "-c", source, "-o", target,
                cwd=BUILD)
            yield target


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    libraries = unpacked("libgtest-dev", "libhwy1", "librapidcheck-dev", architecture="arm64")
    libraries /= "usr/lib/aarch64-linux-gnu"
    run(COMPILER, *cross_compile(folder), f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lgtest_main", "-lgtest",
        "-lrapidcheck", "-l:libhwy.so.1", "-o", folder / "tests")
    return folder / "tests"


def emulate(program, cpu, *args):
    result = subprocess.run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu, program, *args], timeout=300,
                            env={"PATH": "/usr/bin", "RC_PARAMS": "seed=1 max_success=20"}, capture_output=True,
                            errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def passed(output):
    return int(re.search(r"\[  PASSED  \] (\d+)", output)[1])


@pytest.mark.parametrize("namespace, register", [("NEON", r"v\d+\.2d"), ("SVE", r"z\d+\.d"), ("SVE2", r"z\d+\.d")],
                         ids=["neon", "sve", "sve2"])
def test_the_fast_loop_is_vector_code(program, namespace, register):
    listing = run("aarch64-linux-gnu-objdump", "--disassemble", "--demangle", program.with_name("simd-kernels.o"))
    (loop,) = re.findall(rf"^\w+ <rdmascope::simd::N_{namespace}::add_fast\(.*\n((?:.+\n)+)", listing, re.MULTILINE)
    assert re.search(rf"\bsub\s+{register}", loop)


@pytest.mark.parametrize("name", CPUS)
def test_the_kernels_follow_the_rules(program, name):
    cpu, wanted = CPUS[name]
    best = re.search(r"^  \w+/(\w+)", emulate(program, cpu, "--gtest_list_tests", "--gtest_filter=Simd/*"), re.M)[1]
    assert re.fullmatch(wanted, best)
    assert passed(emulate(program, cpu, f"--gtest_filter=Simd/*/{best}")) >= 3
    assert passed(emulate(program, cpu, "--gtest_filter=-Simd/*:Ring*")) >= 1


def test_the_ring_keeps_its_promises(program):
    assert passed(emulate(program, CPUS["neon"][0], "--gtest_filter=Ring*")) >= 10
