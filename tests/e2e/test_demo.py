"""What `./dev demo` shows once it has built."""
import json
import subprocess

from support.product import RDMASCOPE, ROOT


def test_the_demo_explains_a_simulated_incast_and_ends_by_naming_a_jobs_culprit_every_time(tmp_path):
    for _ in range(2):
        shown = subprocess.run([ROOT / "apps/examples/demo.sh", RDMASCOPE, tmp_path], capture_output=True, text=True,
                               check=True, timeout=60).stdout
        assert "SIMULATED" in shown and "incast on" in shown
        assert f"The report is {tmp_path}/report.html" in shown and (tmp_path / "report.html").stat().st_size > 0
        truth = json.loads((tmp_path / "job/truth.json").read_text())
        assert shown.endswith(f"the culprit is: slow_sender on {truth['host']} {truth['device']}/1\n")
