"""Runs the fuzzers' seeds, and every input that ever found a fault, through the same targets without a fuzzer."""
import subprocess

import pytest

from support.product import BUILD, PATIENCE, ROOT

INPUTS = sorted(ROOT.glob("tests/fuzz/inputs/*/*"))


@pytest.mark.parametrize("path", INPUTS, ids=[f"{path.parent.name}:{path.name}" for path in INPUTS])
def test_a_seed_is_taken_and_no_input_breaks_a_promise(path):
    result = subprocess.run([BUILD / "tests/fuzz/replay", path.parent.name], input=path.read_bytes(),
                            capture_output=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert result.stdout == b"taken\n" or not path.name.startswith("seed")
