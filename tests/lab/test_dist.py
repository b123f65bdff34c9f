"""What ./dev dist leaves, on RHEL 9's C library, on the emulated ConnectX and on an emulated Arm CPU."""
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from machine import Guest
from support import product, rhel
from support.cache import run
from support.package import install_wheel
from support.product import ROOT, engine, rdmascope
from support.prometheus import exporter
from support.tmux import terminal

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dist")]

ARCHES = {"x86_64": "amd64", "aarch64": "arm64"}
VERSION = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
GOLDEN = ROOT / "tests/golden/0.1/incast.rsc"


class Dist:
    def __init__(self, arch, folder):
        run(ROOT / "dev", "dist", arch)
        top = f"rdmascope-{VERSION}-linux-{arch}"
        self.arch = arch
        self.tarball, self.deb, self.rpm, self.wheel = (ROOT / "build/dist" / name for name in (
            f"{top}.tar.gz", f"rdmascope_{VERSION}_{ARCHES[arch]}.deb", f"rdmascope-{VERSION}-1.{arch}.rpm",
            f"rdmascope-{VERSION}-py3-none-manylinux_2_34_{arch}.whl"))
        run("tar", "-xf", self.tarball, "-C", folder)
        (self.tree,) = folder.iterdir()
        self.command = self.tree / "bin/rdmascope"


@pytest.fixture(scope="module")
def x86(tmp_path_factory):
    return Dist("x86_64", tmp_path_factory.mktemp("x86"))


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return Dist("aarch64", tmp_path_factory.mktemp("arm"))


@pytest.fixture(params=["x86", "arm"])
def dist(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Takes a script, which support.product then runs in place of the ordinary build."""

    def install(script):
        (tmp_path / "rdmascope").write_text(script)
        (tmp_path / "rdmascope").chmod(0o755)
        monkeypatch.setattr(product, "RDMASCOPE", tmp_path / "rdmascope")

    monkeypatch.chdir(tmp_path)
    return install


def running_with(*command):
    return f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'


@pytest.fixture
def root(tmp_path_factory):
    return rhel.make_root(tmp_path_factory.mktemp("rhel") / "root")


@pytest.fixture
def on_rhel(x86, root, tmp_path, use):
    shutil.copytree(x86.tree, root / "opt/any name", symlinks=True)
    use(rhel.entering(root, "/opt/any name/bin/rdmascope", tmp_path))
    return root


def causes(*args):
    return {episode["cause"] for episode in json.loads(rdmascope("analyze", "--json", *args).stdout)["episodes"]}


def do_the_main_job(folder):
    with engine(folder, "--demo", "--period", "1ms") as service:
        rdmascope("record", "--ring", service.ring, "-o", "live.rsc", "--duration", "3s")
        with exporter(folder, "--ring", service.ring) as server:
            server.scrape(lambda metrics: len(metrics.all("rdmascope_port_info")) == 4)
        assert service.stop() == 0 and "EAL" not in service.stderr
    assert causes("live.rsc")
    rdmascope("analyze", "live.rsc", "--html", "live.html")
    assert "Dygraph" in (folder / "live.html").read_text()


def test_the_binaries_need_only_glibc_2_34_and_do_not_name_the_checkout(dist):
    binaries = [path for path in dist.tree.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    assert len({path.resolve() for path in binaries}) == 3
    for path in binaries:
        headers = run(f"{dist.arch}-linux-gnu-objdump", "--private-headers", path)
        assert all(re.match(r"lib[cm]\.so|ld-linux", name) for name in re.findall(r"NEEDED +(\S+)", headers))
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 34
        assert os.fsencode(ROOT) not in path.read_bytes()


def test_the_notices_name_each_linked_library_and_say_how_to_replace_those_under_the_lgpl(dist):
    notices = (dist.tree / "share/doc/rdmascope/NOTICES").read_text()
    linked = dict(re.findall(r"(?m)^  (\S+) +(\S+) +linked$", notices))
    assert linked.keys() >= {"dpdk", "gcc-11", "hwloc", "libzstd", "ncurses", "zlib"} and "rdma-core" not in linked
    assert linked.keys() & {"gcc-12", "gcc-12-cross"}
    assert all(f"==== {name} {version} ====" in notices for name, version in linked.items())
    replaceable = re.search(r"Lesser General Public License.*\n(.*)", notices)[1]
    assert all(f"{name} {linked[name]}" in replaceable for name in ("libcsv", "libmicrohttpd", "libmnl", "numactl"))
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in notices


def test_the_deb_needs_no_library_but_glibc(dist):
    assert run("dpkg-deb", "--field", dist.deb, "Architecture").strip() == ARCHES[dist.arch]
    assert re.fullmatch(r"libc6 \(>= 2\.34\), systemd [^,]*", run("dpkg-deb", "--field", dist.deb, "Depends"))


def test_the_rpm_needs_no_library_but_glibc(dist, tmp_path):
    query = ["rpm", "--dbpath", tmp_path, "--query", "--package", dist.rpm]
    assert run(*query, "--queryformat", "%{ARCH}") == dist.arch
    needs = {line.partition("(")[0] for line in run(*query, "--requires").splitlines()}
    assert "libc.so.6" in needs
    assert not [name for name in needs if not re.match(r"/(usr/)?bin/|lib[cm]\.so|ld-linux|rpmlib|rtld|config", name)]


def test_on_rhel_it_checks_polls_records_serves_and_explains(on_rhel, tmp_path):
    assert "PASS" in rdmascope("check", "--demo", "--scenario", "healthy", "--duration", "500ms").stdout
    assert "sim0/1" in rdmascope("doctor", "--demo").stdout
    do_the_main_job(tmp_path)


def test_on_rhel_an_exception_becomes_a_message(on_rhel):
    Path("bad.toml").write_text("period = \n")
    assert "bad.toml" in rdmascope("run", "--config", "bad.toml", status=2).stderr
    assert "absent.rsc" in rdmascope("analyze", "absent.rsc", status=1).stderr


@pytest.mark.parametrize("terminfo", ["usr/share/terminfo", "lib/terminfo"], ids=["rhel", "ubuntu"])
def test_top_finds_the_hosts_terminfo_and_locale(on_rhel, tmp_path, terminfo):
    shutil.copytree("/lib/terminfo/s", on_rhel / terminfo / "s")
    with terminal(tmp_path, "top", "--demo", size=(120, 30), TERM="screen", LC_ALL="en_US.UTF-8") as window:
        window.wait_for(lambda screen: "sim3/1" in screen and re.search("[▁-█]", screen))
        window.press("q")
        window.wait_for("exit 0, modes kept")


def test_it_loads_no_driver_of_dpdk_and_no_plugin_of_hwloc_from_the_host(x86, tmp_path):
    assert list(Path("/usr/lib").glob("*/dpdk/pmds-*/librte_net_*.so"))
    run("strace", "-f", "-e", "trace=%file", "-o", tmp_path / "calls", x86.command, "run", "--demo", "--ring",
        tmp_path / "rings", "--no-telemetry", "--duration", "100ms")
    calls = (tmp_path / "calls").read_text()
    assert "/sys/devices/system/cpu" in calls
    assert not re.findall(r"\S*(?:pmds-|-gnu/hwloc|libudev)\S*", calls)


def test_a_c_program_builds_with_the_tarballs_library_and_runs_on_rhel(x86, on_rhel, tmp_path, use):
    flags = run("env", f"PKG_CONFIG_PATH={x86.tree}/lib/pkgconfig", "pkg-config", "--cflags", "--libs", "rdmascope")
    run("cc", x86.tree / "share/doc/rdmascope/examples/consumer.c", "-o", on_rhel / "consumer", *flags.split(),
        "-Wl,-rpath,/opt/any name/lib")
    with engine(tmp_path, "--demo", "--period", "1ms"):
        output = run("sh", "-c", rhel.entering(on_rhel, "/consumer", tmp_path), "-", "rings", "1")
    assert re.match(r"sim0/1/sim \(simulated\) frame .* Gb/s in", output)


def test_the_manuals_commands_install_the_tarballs_services(x86, tmp_path):
    commands = re.search(r"\$ sudo (tar .*?)\n\$ sudo systemd-", (ROOT / "doc/deploying.md").read_text(), re.S)[1]
    for folder in ("etc", "usr/local"):
        (tmp_path / folder).mkdir(parents=True)
    run("sh", "-ec", commands.replace("$ sudo ", "").replace(" /usr/local", f" {tmp_path}/usr/local"),
        cwd=x86.tarball.parent)
    run(*rhel.UNSHARE, "systemd-sysusers", "--root", tmp_path)
    run("systemctl", "--root", tmp_path, "enable", "rdmascope", "rdmascope-serve")
    assert (tmp_path / "etc/passwd").read_text().startswith("rdmascope:")
    for unit in (tmp_path / "usr/local/lib/systemd/system").iterdir():
        paths = re.search(r"ExecStart=/(\S+) \w+ --config /(\S+)", unit.read_text()).groups()
        assert all((tmp_path / path).is_file() for path in paths)


def test_the_wheel_and_the_tarballs_module_read_a_ring_and_a_capture(x86, tmp_path, use):
    use(running_with(x86.command))
    script = f"""if True:
        import rdmascope
        assert len(rdmascope.Reader("sim0/1/sim", "rings").burst(timeout=60))
        assert len(rdmascope.load_capture({str(GOLDEN)!r})[0])
        try:
            rdmascope.load_capture("absent.rsc")
        except rdmascope.Error:
            print(rdmascope.__file__)"""
    with engine(tmp_path, "--demo", "--period", "1ms", "--no-telemetry"):
        assert run(install_wheel(x86.wheel, tmp_path), "-I", "-c", script).startswith(f"{tmp_path}/venv/")
        assert run("env", f"PYTHONPATH={x86.tree}/lib/python", "/usr/bin/python3", "-Bc", script).startswith(
            str(x86.tree))


def test_rpm_installs_verifies_upgrades_and_erases(x86, root, tmp_path, use):
    """The scriptlets get this machine's sh and rm. systemd's two programs only note how they were called."""
    (root / "bin").mkdir()
    for name in ("sh", "rm"):
        shutil.copy(f"/bin/{name}", root / "bin")
    for name in ("systemctl", "systemd-sysusers"):
        (root / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$1" >>/calls\n')
        (root / "bin" / name).chmod(0o755)
    (root / "run/systemd/system").mkdir(parents=True)

    def rpm(*args):
        """Its output, and the calls of the scriptlets. The root's C library is in no package, hence --nodeps."""
        (root / "calls").write_text("")
        result = subprocess.run([*rhel.UNSHARE, "rpm", "--root", root, "--dbpath", "/var/lib/rpm", "--nodeps", *args],
                                capture_output=True, text=True)
        assert "error" not in result.stderr and "scriptlet" not in result.stderr, result.stderr
        return result.stdout, (root / "calls").read_text().splitlines()

    setting_up = ["systemd-sysusers rdmascope.conf", "systemctl daemon-reload"]
    assert rpm("--install", x86.rpm) == ("", setting_up)
    assert rpm("--verify", "rdmascope") == ("", [])
    use(rhel.entering(root, "/usr/bin/rdmascope", tmp_path))
    rdmascope("run", "--config", "/etc/rdmascope/run.toml", "--demo", "--ring", "rings", "--duration", "100ms")

    config = root / "etc/rdmascope/run.toml"
    config.write_text('period = "1ms"\n')
    assert rpm("--reinstall", x86.rpm) == ("", [*setting_up, "systemctl try-restart"])
    assert config.read_text() == 'period = "1ms"\n'
    assert re.fullmatch(r"S\.5\S+ +c /etc/rdmascope/run\.toml\n", rpm("--verify", "rdmascope")[0])

    (root / "usr/lib64/python3.9/site-packages/rdmascope/__pycache__").mkdir()
    assert rpm("--erase", "rdmascope") == ("", ["systemctl disable", "systemctl daemon-reload"])
    assert not list((root / "usr").rglob("*rdmascope*"))
    assert os.listdir(config.parent) == ["run.toml.rpmsave"]


def test_on_the_connectx_it_reads_devx_through_the_hosts_libmlx5(x86, tmp_path):
    """The guest's own tests, run on the tarball's binary."""
    guest = Guest("6.12", tmp_path, connectx="dual")
    shutil.copytree(x86.tree / "bin", tmp_path / "bin")
    status = guest.run(f"""
        cp /run/lab/bin/rdmascope "$RDMASCOPE_BUILD" && cmp /run/lab/bin/rdmascope "$(command -v rdmascope)" &&
        cd {shlex.quote(str(ROOT))}/tests/lab/guest &&
        PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -q --basetemp=/run/pytest test_connectx.py &&
        rdmascope doctor && {{ rdmascope check --duration 1s --json >/run/lab/check || test $? = 3; }}""")
    assert status == 0, guest.read("stdout") + guest.read("stderr")
    assert re.search(r"(?m)^3 passed in", guest.read("stdout"))
    assert "mlx5_1" in guest.read("check")


def on_arm(arm, cpu):
    return running_with("qemu-aarch64", "-L", rhel.c_library("aarch64"), "-cpu", cpu, arm.command)


@pytest.mark.parametrize("cpu", ["cortex-a72", "max,sve-default-vector-length=16"], ids=["armv8.0", "like-grace"])
def test_on_arm_it_polls_records_serves_and_explains(arm, cpu, tmp_path, use):
    use(on_arm(arm, cpu))
    do_the_main_job(tmp_path)


def test_on_arm_it_loads_and_explains_with_64_kib_pages(arm, use):
    """With such pages, QEMU 7.2 cannot load RHEL's C library, nor map a ring that ends inside a page for writing."""
    use(running_with("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-p", 65536, arm.command))
    assert "incast" in causes(GOLDEN)


@pytest.mark.parametrize("scenario", ["mixed", "training --hosts 4 --rails 2 --fault slow_sender"],
                         ids=["mixed", "training"])
def test_arm_and_x86_give_the_same_analysis_of_each_others_captures(x86, arm, scenario, use):
    scripts = {"x86": running_with(x86.command), "arm": on_arm(arm, "neoverse-n1")}
    for writer, script in scripts.items():
        use(script)
        rdmascope("simulate", *scenario.split(), "-o", writer)
    for writer in scripts:
        reports = []
        for script in scripts.values():
            use(script)
            reports.append(json.loads(rdmascope("analyze", writer, "--json").stdout))
        assert reports[0]["findings"] and reports[0] == reports[1]
