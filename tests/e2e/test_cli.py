"""What every command does with its options and its standard streams."""
import subprocess

import pytest

from support.product import PATIENCE, command, rdmascope


def redirected(redirections, *args):
    return subprocess.run(["sh", "-c", f'exec "$@" {redirections}', "-", *command(*args)], capture_output=True,
                          text=True, timeout=PATIENCE)


@pytest.mark.parametrize("args", [("list", "--demo", "--json"), ("list", "--demo"), ("dump", "--demo", "-n", 1)],
                         ids=["long", "short", "live"])
@pytest.mark.parametrize("redirection, cause", [(">/dev/full", "No space left"), (">&-", "Bad file descriptor")])
def test_output_that_is_lost_is_a_failure(args, redirection, cause):
    result = redirected(redirection, *args)
    assert result.returncode == 1 and f"cannot write the output: {cause}" in result.stderr


def test_without_standard_streams_no_message_ends_up_in_a_file(tmp_path):
    options = "--demo", "--period", "10ms", "--duration", "10ms", "--no-telemetry"
    assert redirected("<&- >&- 2>&-", "run", "--ring", tmp_path / "rings", *options).returncode == 0
    assert [b"rdmascope: " in path.read_bytes() for path in (tmp_path / "rings").iterdir()] == [False] * 6


@pytest.mark.parametrize("args", [("dump", "--ring"), ("run", "--demo", "--group"), ("dump", "--demo", "--device")])
def test_an_unset_shell_variable_does_not_pass_for_the_default(args):
    assert "is empty" in rdmascope(*args, "", status=2).stderr


@pytest.mark.parametrize("option", ["--lid=3:1", "--source=bar", "--sysfs-root=/", "--qp-sets", "--enable-optional=*"])
def test_the_demo_refuses_what_only_real_devices_could_do(option):
    assert "--demo reads none" in rdmascope("dump", "--demo", option, status=2).stderr
