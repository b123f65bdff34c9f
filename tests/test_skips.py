"""--strict-skips, on tests that are skipped in each way that pytest has."""
import os
import subprocess
import sys

import pytest

from support.product import ROOT

WAYS = {"call": "def test(): pytest.skip({reason!r})",
        "mark": "@pytest.mark.skip(reason={reason!r})\ndef test(): pass",
        "module": "pytest.skip({reason!r}, allow_module_level=True)"}


@pytest.mark.parametrize("reason, options, summary", [
    ("the newest kernel cannot be had: no mirror", ["--strict-skips"], "3 skipped"),
    ("it is slow", ["--strict-skips"], "1 failed, 2 errors"),
    ("it is slow", [], "3 skipped"),
])
def test_only_a_listed_reason_excuses_a_test(tmp_path, reason, options, summary):
    for way, source in WAYS.items():
        (tmp_path / f"test_{way}.py").write_text("import pytest\n" + source.format(reason=reason))
    result = subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "support.skips", *options,
                             "--continue-on-collection-errors"], cwd=tmp_path, capture_output=True, text=True,
                            env=os.environ | {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert result.stdout.splitlines()[-1].startswith(summary + " in "), result.stdout
