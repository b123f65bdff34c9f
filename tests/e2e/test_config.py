"""--config."""
import re

import pytest

from support.product import dump, engine, rdmascope


@pytest.fixture
def config(tmp_path):
    def write(text):
        path = tmp_path / "site.toml"
        path.write_text(text)
        return path

    return write


def roles_by_device(*args):
    return {frame["device"]: set(frame["roles"]) for frame in dump(*args)}


def test_keys_are_the_flags_own_names_and_other_commands_keys_are_passed_over(config):
    path = config('demo = true\ndevice = ["sim0", "sim1"]\ncounters = "cnp_sent,rx_bytes"\ncount = 1\n'
                  'pma_view = false\nwait-for-devices = true\n')
    assert roles_by_device("--config", path) == {name: {"cnp_sent", "rx_bytes"} for name in ("sim0", "sim1")}


def test_devices_have_their_own_periods_and_counters_and_the_first_match_holds(config, tmp_path):
    path = config('demo = true\nperiod = "5ms"\n[devices.sim1]\nperiod = "2ms"\ncounters = ["cnp_sent"]\n'
                  '[devices."sim[12]"]\nperiod = "4ms"\n')
    with engine(tmp_path, "--config", path) as process:
        assert re.findall(r"(sim\d)/1/sim: (\d+) simulated counters? every (\d) ms", process.stderr) == [
            ("sim0", "42", "5"), ("sim1", "1", "2"), ("sim2", "42", "4"), ("sim3", "42", "5")]


def test_flags_win_over_the_file_and_over_its_device_sections(config):
    path = config('demo = true\ndevice = "sim0"\ncount = 9\n[devices."*"]\ncounters = "cnp_sent"\n')
    frames = dump("--config", path, "--device", "sim2", "--counters", "tx_bytes", "--count", 1)
    assert [(frame["device"], list(frame["roles"])) for frame in frames] == [("sim2", ["tx_bytes"])]


def test_the_counters_of_a_device_that_this_host_lacks_are_no_mistake(config):
    text = 'demo = true\ncount = 1\n[devices."{}"]\ncounters = "throttled_flows"\n'
    assert len(dump("--config", config(text.format("mlx5_*")))) == 4
    assert "throttled_flows" in rdmascope("dump", "--config", config(text.format("sim1")), status=2).stderr


def test_a_service_that_waits_for_devices_still_reports_a_mistyped_counter(config, tmp_path):
    with engine(tmp_path, "--config", config('demo = true\ncounters = "cnp_snet"\n'), "--wait-for-devices") as process:
        assert "no counter or role matches 'cnp_snet'" in process.stderr


def test_a_file_that_only_names_the_rings_attaches_to_them(config, tmp_path):
    with engine(tmp_path, "--demo", "--device", "sim3", "--period", "1ms") as process:
        assert list(roles_by_device("--config", config(f'ring = "{process.ring}"\n'), "--count", 1)) == ["sim3"]


def test_a_file_from_a_windows_editor_is_read(config):
    assert len(dump("--config", config('\ufeffdemo = true\r\ncount = 1\r\n'))) == 4


@pytest.mark.parametrize("text, line, expected", [
    ('perod = "1ms"', 2, "unknown key 'perod'.* period"),
    ('period = "fast"', 2, "not a duration"),
    ("period = 10", 2, "not a duration"),
    ("period = 10us", 2, "not valid TOML"),
    ("period = 1.5", 2, "in quotes"),
    ('period = ["1ms", "2ms"]', 2, "one value"),
    ("device = []", 2, "the list is empty"),
    ('pma-view = "yes"', 2, "true or false"),
    ('source = [\n"sysfs",\n"magic"]', 4, "'magic' is not one of"),
    ('cores = [0, "x"]', 2, "not a list of CPUs"),
    ('[devices.sim0]\ncores = 1', 3, "unknown key 'cores'"),
    ('[devices.sim0]\n\nperiod = "0s"', 4, "not a period"),
    ('[device.sim0]\nperiod = "1ms"', 2, r"\[devices"),
    ('device = [\n"sim0",\n"sim1,mlx5_9"]', 4, "no device matches 'mlx5_9'"),
    ('counters = "rx_bytes, cnp_snet"', 2, "no counter or role matches 'cnp_snet'"),
    ('[devices.sim0]\ncounters = "cnp_snet"', 3, "no counter or role matches 'cnp_snet'"),
    ("cores = 1023", 2, "CPU 1023 is outside"),
    ('scenario = "incats"', 2, "no scenario 'incats'"),
    ('scenario = ""', 2, "the value is empty"),
    ('lid = "x"', 2, "--demo reads none"),
    ('source = "bar"', 2, "--demo reads none"),
    ("a." * 100_000 + "a = 1", 2, "over 16 KiB"),
], ids=lambda value: str(value)[:24])
def test_an_unknown_key_or_bad_value_names_its_line(config, text, line, expected):
    path = config("demo = true\n" + text + "\n")
    error = rdmascope("dump", "--config", path, "-n", 1, status=2).stderr
    assert re.search(f"site.toml:{line}: .*{expected}", error) and error.count("site.toml") == 1


@pytest.mark.parametrize("command, text", [
    (["run", "--demo", "--ring", "rings"], 'group = "no-such-group"'),
    (["record", "--demo", "-o", "run.rsc"], 'trigger = "cnp_sent >"'),
    (["list", "--sysfs-root", "."], 'lid = "x"'),
], ids=["group", "trigger", "lid"])
def test_so_does_a_bad_value_of_one_commands_own(config, tmp_path, command, text):
    assert "site.toml:2: " in rdmascope(*command, "--config", config("\n" + text), status=2, cwd=tmp_path).stderr


def test_the_file_is_not_blamed_for_a_flag(config):
    path = config('demo = true\nexclude = "mlx5_9"\ncounters = "cnp_sent"\n')
    for flags in ("--device", "mlx5_9"), ("--format", "cnp_sent"):
        assert "site.toml" not in rdmascope("dump", "--config", path, *flags, status=2).stderr


@pytest.mark.parametrize("path, expected", [("/nonexistent.toml", "No such file"),
                                            ("/dev/zero", "1 MiB"), ("/", "directory")])
def test_a_file_that_cannot_be_a_config_is_refused(path, expected):
    assert expected in rdmascope("run", "--config", path, status=2).stderr
