"""DuckDB's command, which Debian does not package."""
import fcntl
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.product import PATIENCE

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rdmascope-duckdb"


class DuckDB:
    def __init__(self, program):
        self.program = Path(program)

    def query(self, sql, cwd):
        """The rows of the last statement, as dicts. Integers wider than 53 bits may come as text."""
        result = subprocess.run([self.program, "-bail", "-json", "-c", sql], cwd=cwd, stdin=subprocess.DEVNULL,
                                capture_output=True, text=True, timeout=PATIENCE)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


def install_from_conda_forge():
    program = CACHE / "env/bin/duckdb"
    installed = CACHE / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if installed.exists():
            return program
        if not shutil.which("micromamba"):
            pytest.skip("there is no duckdb on PATH, and no micromamba to install conda-forge's duckdb-cli with")
        shutil.rmtree(CACHE / "env", ignore_errors=True)
        try:
            subprocess.run(["micromamba", "create", "--yes", "--prefix", CACHE / "env", "--override-channels",
                            "--channel", "conda-forge", "duckdb-cli"], check=True, capture_output=True, timeout=300)
        except subprocess.SubprocessError as error:
            pytest.skip(f"there is no duckdb on PATH, and micromamba could not install it: {error.stderr}")
        installed.touch()
    return program


@pytest.fixture(scope="session", name="duckdb")
def duckdb_fixture():
    """Import it, and ask for `duckdb`."""
    return DuckDB(shutil.which("duckdb") or install_from_conda_forge())
