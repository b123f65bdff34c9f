"""Names stay text in every output. The report, the metrics and top's screen have tests of their own."""
import csv
import io
import json
import re

import pytest

from support.capture_format import EVENT
from support.forgery import BYTES, block, capture, counter, field, ring, schema, stream
from support.product import rdmascope, running
from support.sysfs_tree import SysfsTree, port

# A formula, a quote, separators, escapes in 7 and 8 bits, a line end, and what a format string would expand.
NAME = '=1+1",;\x1b]0;x\x07\x9b2J\r\n{0}%n\\'
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")
SHOWN = r"\x1b]0;x\x07\xc2\x9b2J\x0d\x0a{0}%n"
DESCRIPTION = schema(NAME, counter(NAME, "rx_bytes", BYTES) + counter("@" + NAME, "cnp_sent") + counter("+a", NAME),
                     more=b"".join(field(tag, NAME) for tag in (2, 5, 8))
                     + field(16, field(1, "command") + field(2, NAME)))


@pytest.fixture
def tree(tmp_path):
    tree = SysfsTree(tmp_path / "sys")
    files = port({"port_rcv_data": 1}, {NAME: 1, "bad" + NAME: NAME}, state=NAME, phys_state=NAME)
    tree.add(NAME, files, pci="0000:10:00.0", driver=NAME, netdev=NAME, fw_ver=NAME, board_id=NAME, hca_type=NAME)
    return tree


@pytest.fixture
def recording(tmp_path):
    """With an episode, and a trigger's event."""
    event = bytes(24) + (len(NAME.encode()).to_bytes(2, "little") + NAME.encode()) * 3
    path = tmp_path / f"{NAME}.rsc"
    path.write_bytes(capture(stream(0, DESCRIPTION), block(0, 99, 0, (10**7, 500, 0)), (EVENT, event))[:-1])
    return path


def safe(*args, **options):
    """The result of a command that has sent no control character to either output."""
    result = rdmascope(*args, **options)
    assert not CONTROL.search(result.stdout + result.stderr) and "\n{0}" not in result.stdout + result.stderr
    return result


@pytest.mark.parametrize("args", [["list", "--counters", "*"], ["doctor"], ["pma", "0000:10:00.0/1"], ["dump", "-n", 1],
                                  ["top", "--duration", "1500ms"]], ids=lambda args: args[0])
def test_a_terminal_is_shown_the_names_from_sysfs_and_does_not_obey_them(tree, args):
    result = safe(*args, "--sysfs-root", tree)
    assert SHOWN in result.stdout + result.stderr


def test_so_is_one_that_gets_a_log_line_or_an_error(tmp_path, tree):
    assert SHOWN in safe("dump", "--sysfs-root", tree, "--device", "absent", status=2).stderr
    with running(tmp_path, "run", "--ring", tmp_path / "rings", "--sysfs-root", tree) as engine:
        engine.wait_for(lambda: "bad=1+1" in engine.stderr, "a line about the counter that cannot be read")
    assert SHOWN in engine.stderr and not CONTROL.search(engine.stderr)


def test_so_is_one_that_gets_an_analysis(recording):
    assert SHOWN in safe("analyze", recording).stdout


def test_json_gives_the_names_back_exactly(tree, recording):
    assert json.loads(safe("list", "--json", "--sysfs-root", tree).stdout)[0]["device"] == NAME
    assert json.dumps(NAME)[1:-1] in json.dumps(json.loads(safe("doctor", "--json", "--sysfs-root", tree).stdout))
    frame = json.loads(safe("dump", "-n", 1, "--sysfs-root", tree).stdout.splitlines()[0])
    assert frame["device"] == NAME and frame["values"][NAME] == 1
    (recording.parent / "a.ring").write_bytes(ring(DESCRIPTION + field(9, "qp1")))  # Only a QP set has a process.
    assert json.loads(safe("dump", "--ring", recording.parent).stdout)["command"] == NAME
    assert json.loads(safe("analyze", recording, "--json").stdout)["episodes"][0]["device"] == NAME
    events = json.loads(safe("export", recording, "--format", "trace").stdout)["traceEvents"]
    assert NAME in [event["name"] for event in events]
    assert f"rdmascope {NAME} {NAME}/1" in [event["args"].get("name") for event in events if event["ph"] == "M"]


def test_no_cell_of_a_csv_is_a_formula(tmp_path, tree, recording):
    (tmp_path / "a.ring").write_bytes(ring(DESCRIPTION))
    for args in ["export", recording], ["dump", "--ring", tmp_path], ["dump", "-n", 1, "--sysfs-root", tree]:
        text = safe(*args, "--format", "csv").stdout
        rows = list(csv.reader(io.StringIO(text)))
        assert len(rows) == text.count("\n") > 1 and len(set(map(len, rows))) == 1
        assert SHOWN in rows[1][rows[0].index("device")]
        assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []
