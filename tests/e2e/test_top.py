"""`top`, on a terminal and into a pipe."""
import os
import re
import signal
import subprocess

import pytest

from support.product import PATIENCE, command, engine, rdmascope, running
from support.sysfs_tree import SysfsTree, port
from support.tmux import terminal

DEMO = ("top", "--demo", "--period", "500us", "--interval", "400ms")
COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-7]m")


@pytest.fixture
def tree(tmp_path):
    return SysfsTree(tmp_path / "sys")


def top_of(tree):
    return "top", "--sysfs-root", tree, "--period", "20ms", "--interval", "200ms"


def row(screen, name):
    """The words after a port's name in the table."""
    found = re.search(rf"^[ >]{re.escape(name)} (.*)", screen, re.MULTILINE)
    return found[1].split() if found else []


def names(screen):
    return re.findall(r"^[ >](\S+/1) ", screen, re.MULTILINE)


def plain_rows(text):
    heading, *lines = [line.split() for line in text.rpartition("\n")[0].splitlines()] or [[]]
    return [dict(zip(heading, line, strict=True)) for line in lines if line[0] != "#"]


def test_80_by_24_has_every_port_with_sparklines_and_episodes_and_says_that_they_are_simulated(tmp_path):
    with terminal(tmp_path, *DEMO) as top:
        screen = top.wait_for(lambda s: " incast " in s and re.search(r"ok +[▁-█]{2}", s))
        assert "SIMULATED" in screen.splitlines()[0]
        assert names(screen) == ["sim0/1", "sim1/1", "sim2/1", "sim3/1"]
        screen = top.wait_for(lambda s: "?" not in row(s, "sim3/1"))
        rx, rx_peak = map(float, row(screen, "sim3/1")[:2])
        assert 0 < rx <= rx_peak
        assert row(screen, "sim3/1")[4:9] == ["0"] * 5
        assert COLOUR.search(top.screen(colours=True))


def test_keys_sort_select_explain_and_help(tmp_path):
    with terminal(tmp_path, *DEMO) as top:
        top.wait_for(">sim0/1")
        top.press("r")
        top.wait_for(lambda s: names(s) == ["sim3/1", "sim2/1", "sim1/1", "sim0/1"])
        top.press("r", "Down", "Down", "Down", "Up")
        top.wait_for(lambda s: ">sim2/1" in s and "─ sim2/1 " in s)
        top.press(*"sssssss")  # CNPs in.
        top.wait_for(lambda s: names(s)[2:] == ["sim0/1", "sim3/1"] and ">sim2/1" in s)
        top.press(*"SSSSSSS", "Home", "Enter")
        top.wait_for(lambda s: names(s) == ["sim0/1"] and re.search(r" incast .*\n   \w", s))
        top.press("?")
        top.wait_for(lambda s: "no such counter" in s and "esc back" in s)
        top.resize(80, 12)
        top.wait_for("taller terminal")
        top.press("q")
        top.wait_for("exit 0")


def test_pause_freezes_the_view_while_measuring_goes_on(tmp_path, tree):
    device = tree.add_mlx5()
    with terminal(tmp_path, *top_of(tree)) as top:
        top.wait_for("mlx5_0/1")
        top.press("Space")
        frozen = top.wait_for("FROZEN")
        tree.add_mlx5("mlx5_1")
        device.set("link_downed", 255)
        # The message line is the one thing that moves.
        top.wait_for("mlx5_1")
        top.press("+", "-")
        assert top.screen().splitlines()[:5] == frozen.splitlines()[:5]
        top.press("Space")
        top.wait_for(lambda s: names(s) == ["mlx5_0/1", "mlx5_1/1"] and "FROZEN" not in s)


def test_it_follows_a_resize_down_to_nothing_and_back(tmp_path):
    with terminal(tmp_path, *DEMO) as top:
        assert "LAST EPISODE" not in top.wait_for("sim3/1")
        top.resize(140, 40)
        top.wait_for(lambda s: "LAST EPISODE" in s and s.splitlines()[39].startswith("q quit"))
        top.resize(30, 3)
        top.wait_for("too small")
        top.resize(80, 24)
        top.wait_for(lambda s: len(names(s)) == 4 and s.splitlines()[23].startswith("q quit"))


def test_more_ports_than_rows_scroll_in_natural_order(tmp_path, tree):
    for number in range(30):
        tree.add(f"mlx5_{number}", port({"port_rcv_data": 0}))
    with terminal(tmp_path, *top_of(tree)) as top:
        screen = top.wait_for(lambda s: re.search(r"ports 1-\d+ of 30", s))
        assert names(screen)[:12] == [f"mlx5_{number}/1" for number in range(12)]
        top.press("End")
        top.wait_for(lambda s: "-30 of 30" in s and ">mlx5_29/1" in s)


def test_an_absent_counter_is_a_dash_and_a_saturated_one_is_named_and_has_no_rate(tmp_path, tree):
    tree.add("ib0", port({"port_rcv_data": 5, "port_xmit_wait": 2**32 - 1}, link_layer="InfiniBand"))
    with terminal(tmp_path, *top_of(tree)) as top:
        screen = top.wait_for(lambda s: row(s, "ib0/1")[:10] == ["0", "0"] + ["-"] * 7 + ["?"])
        assert row(screen, "ib0/1")[11] == "S"
        assert "counter maxed: port_xmit_wait" in screen
        assert "SIMULATED" not in screen


def test_a_link_that_is_down_is_not_ok_and_long_names_keep_the_ends_that_tell_them_apart(tmp_path, tree):
    tree.add_mlx5("rocep202s0f0np0")
    state = tree.add_mlx5("rocep202s0f1np1").path / "ports/1/state"
    with terminal(tmp_path, *top_of(tree)) as top:
        top.wait_for(lambda s: "ok" in row(s, "…cep202s0f1np1/1"))
        state.write_text("1: DOWN\n")
        top.wait_for(lambda s: "down" in row(s, "…cep202s0f1np1/1") and "ok" in row(s, "…cep202s0f0np0/1"))
    lines = plain_rows(rdmascope(*top_of(tree), "--duration", "100ms").stdout)
    assert {line["port"] for line in lines if "down" in line["flags"]} == {"rocep202s0f1np1/1"}


def test_a_stalled_killed_restarted_and_stopped_engine_are_told_apart_and_old_rates_go(tmp_path):
    options = ("--demo", "--period", "1ms")
    with engine(tmp_path, *options) as first, terminal(tmp_path, "top", "--ring", first.ring, "-i", "200ms") as top:
        def wait_for_state(state, known):
            return top.wait_for(lambda s: state in row(s, "sim0/1") and (row(s, "sim0/1")[0] != "?") == known)

        wait_for_state("ok", known=True)
        first.popen.send_signal(signal.SIGSTOP)
        wait_for_state("stalled", known=False)
        first.stop(signal.SIGKILL)
        wait_for_state("killed", known=False)
        top.wait_for("NO ENGINE")
        with engine(tmp_path, *options):
            wait_for_state("ok", known=True)
        wait_for_state("stopped", known=False)


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "\\x1b[2J网?/1"), ("C", "\\x1b[2J??????/1")])
def test_names_stay_text_in_any_locale(tmp_path, tree, locale, shown):
    tree.add("\x1b[2J网\u202e", port({"port_rcv_data": 0}))
    with terminal(tmp_path, *top_of(tree), LC_ALL=locale) as top:
        assert "rdmascope" in top.wait_for(">" + shown)


def test_a_plain_locale_gets_ascii_and_no_color_gets_none(tmp_path):
    with terminal(tmp_path, *DEMO, LC_ALL="C", NO_COLOR=1) as top:
        assert top.wait_for(lambda s: " incast " in s and re.search(r"ok +[.:=#]{2}", s)).isascii()
        assert not COLOUR.search(top.screen(colours=True))


def test_the_log_takes_one_row_and_is_printed_afterwards(tmp_path, tree):
    tree.add_mlx5()
    doomed = tree.add_mlx5("mlx5_1")
    with terminal(tmp_path, *top_of(tree)) as top:
        top.wait_for("mlx5_1/1")
        doomed.remove()
        screen = top.wait_for(lambda s: "mlx5_1" in s.splitlines()[22] and "ok" not in row(s, "mlx5_1/1"))
        assert screen.startswith("rdmascope ") and "rdmascope:" not in screen
        top.press("q")
        assert re.search("^rdmascope: .*mlx5_1", top.wait_for("exit 0"), re.MULTILINE)


@pytest.mark.parametrize("how, status", [("q", 0), ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGQUIT, 131),
                                         (signal.SIGABRT, 134)])
def test_the_terminal_is_put_back_however_it_ends(tmp_path, how, status):
    with engine(tmp_path, "--demo", "--period", "10ms") as running_engine:
        with terminal(tmp_path, "top", "--ring", running_engine.ring) as top:
            top.wait_for("sim0/1")
            top.press(how) if isinstance(how, str) else os.kill(top.pid, how)
            assert top.wait_for(f"exit {status}, modes kept").startswith("shell")
            assert top.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0\n"


def test_a_terminal_that_cannot_be_drawn_on_gets_lines(tmp_path):
    with terminal(tmp_path, *DEMO, size=(120, 50), TERM="dumb") as top:
        top.wait_for("# ")
        assert re.search(r"^\d\d:\d\d:\d\d sim0/1 .* SIMULATED", top.screen(), re.MULTILINE)


def test_a_pipe_gets_a_line_for_each_port_and_episode(tmp_path):
    with running(tmp_path, *DEMO, "--sort", "marks") as top:
        top.wait_for(lambda: re.search(r"^# \S+ sim0/1 incast for .*CNPs sent", top.stdout, re.MULTILINE), "an episode")
        assert top.stop() == 0
        assert "\x1b" not in top.stdout
        lines = plain_rows(top.stdout)
    assert [line["port"] for line in lines if line["marks"] not in "0?"][0] == "sim0/1"
    assert {line["wait"] for line in lines} == {"-"}
    assert all("SIMULATED" in line["flags"] for line in lines)


def test_it_ends_quietly_when_its_reader_does():
    with subprocess.Popen(command(*DEMO), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as top:
        assert top.stdout.readline().startswith(b"time")
        top.stdout.close()
        assert top.wait(PATIENCE) == 0
        assert b"pipe" not in top.stderr.read()


def test_a_wrong_column_is_told_the_columns():
    assert "cnp_out, cnp_in" in rdmascope("top", "--demo", "--sort", "cnps", status=2).stderr
