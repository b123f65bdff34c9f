"""Runs the GoogleTest programs, so that one command runs and counts every test."""
import re
import subprocess

import pytest

from support.product import BUILD


def cases():
    for program in sorted((BUILD / "tests/unit").glob("test_*")):
        if program.is_dir():
            continue
        listing = subprocess.run([program, "--gtest_list_tests"], check=True, capture_output=True, text=True).stdout
        for suite, names in re.findall(r"^(\S+\.)(?: .*)?\n((?:  .*\n)+)", listing, re.MULTILINE):
            for line in names.splitlines():
                name = suite + line.split()[0]
                yield pytest.param(program, name, id=f"{program.name.removeprefix('test_')}:{name}")


@pytest.mark.parametrize("program, name", list(cases()))
def test_unit(program, name, monkeypatch):
    monkeypatch.setenv("RC_PARAMS", "seed=1 max_success=100")
    result = subprocess.run([program, f"--gtest_filter={name}"], capture_output=True, errors="replace", timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    if "[  SKIPPED ]" in result.stdout:
        pytest.skip(result.stdout)
    assert "[  PASSED  ] 1 test" in result.stdout
