"""Several files of other samplers in one analysis."""
import json

import pytest

from support.product import rdmascope

START = 1_800_000_000


def write(path, gigabits, rows=range(600), offset=0, **labels):
    """A port that sends at a steady rate, read each second."""
    lines = [["ts", *labels, "tx_bytes"]]
    lines += [[f"{START + i}.{offset}", *labels.values(), i * gigabits * 125_000_000] for i in rows]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


def sent(*files):
    return sorted(port["tx"]["bytes"] for port in json.loads(rdmascope("analyze", *files, "--json").stdout)["ports"])


def test_a_host_column_under_another_name_keeps_two_hosts_apart(tmp_path):
    files = [write(tmp_path / f"{rate}.csv", rate, hostname=f"n{rate}", dev="mlx5_0") for rate in (8, 80)]
    assert sent(*files) == [599 * 10**9, 599 * 10**10]


@pytest.mark.parametrize("offset", [0, 5])
def test_files_that_give_one_port_different_totals_at_one_time_are_refused(tmp_path, offset):
    first = write(tmp_path / "a.csv", 80, rack="r1", device="mlx5_0")
    second = write(tmp_path / "b.csv", 72, offset=offset, rack="r2", device="mlx5_0")
    error = rdmascope("analyze", first, second, status=1).stderr
    assert "a.csv" in error and "b.csv" in error and "give each file a host column" in error


def test_pieces_of_one_recording_that_overlap_are_merged(tmp_path):
    files = [write(tmp_path / f"{at}.csv", 8, range(at, at + 400), device="mlx5_0") for at in (0, 199)]
    assert sent(*files) == [598 * 10**9]
