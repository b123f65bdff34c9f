"""`meson install` and the packages of the ordinary build, used with the checkout hidden.

tests/lab/test_service.py runs the services, and tests/lab/test_dist.py tests what ./dev dist builds.
"""
import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.package import PACKAGING, install_wheel, pack, stage
from support.product import BUILD, PATIENCE, ROOT, engine

pytestmark = pytest.mark.xdist_group("install")
CONFIGS = "events", "record", "run", "serve"
IS_ROOT = os.geteuid() == 0


def run(*command, status=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def can(*command):
    return subprocess.run([*command, "true"], capture_output=True).returncode == 0


def meson_install(root):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)


class Installation:
    def __init__(self, root):
        self.root = root
        self.command = self.find("bin/rdmascope")

    def find(self, pattern):
        (path,) = self.root.rglob(pattern)
        return path

    def shell(self, script, folder):
        """Runs with an empty file system over the checkout and the build, and only this installation's paths."""
        unshare = ["unshare", "--mount", *([] if IS_ROOT else ["--map-root-user"])]
        if not can(*unshare):
            pytest.skip("mount namespaces are not allowed here")
        libdir = self.find("pkgconfig").parent
        environment = {"PATH": f"{self.command.parent}:/usr/bin:/bin", "LD_LIBRARY_PATH": libdir,
                       "PKG_CONFIG_PATH": libdir / "pkgconfig", "PKG_CONFIG_SYSROOT_DIR": self.root,
                       "PYTHONPATH": self.find("py.typed").parents[1], "PYTHONDONTWRITEBYTECODE": "1"}
        hide = "".join(f"mount -t tmpfs hidden {shlex.quote(str(path))}; " for path in (BUILD, ROOT))
        return run(*unshare, "bash", "-euc", hide + script, cwd=folder, env=environment).stdout


@pytest.fixture(scope="module")
def public():
    """A folder that other users can enter, unlike pytest's."""
    with tempfile.TemporaryDirectory(prefix="rdmascope-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def builder():
    without_root = ["unshare", "--map-user=1000", "--map-group=1000"]
    named = ["env", "--unset=DEBFULLNAME", "DEBEMAIL=Site Operations <hpc@example.org>"]
    return named + (without_root if IS_ROOT and can(*without_root) else [])


@pytest.fixture(scope="module")
def tree(public, builder):
    return stage(public, builder)


@pytest.fixture(scope="module")
def deb(tree, public, builder):
    return pack("deb", tree, public, builder)


@pytest.fixture(scope="module")
def unpacked(deb, public):
    run("dpkg-deb", "--raw-extract", deb, public / "deb")
    return Installation(public / "deb")


@pytest.fixture(scope="module")
def staged(public):
    meson_install(public / "meson")
    return Installation(public / "meson")


@pytest.fixture(params=["unpacked", "staged"])
def installed(request):
    return request.getfixturevalue(request.param)


def test_everything_is_installed_and_nothing_names_the_checkout(installed):
    for name in ("librdmascope.so.1.*", "include/rdmascope.h", "include/rdmascope.hpp", "man1/rdmascope.1*",
                 "completions/rdmascope", "etc/rdmascope/run.toml", "manual/README.md", "sysusers.d/rdmascope.conf"):
        assert installed.find(name).stat().st_size > 0
    for path in installed.root.rglob("*"):
        assert path.exists() and path.resolve().is_relative_to(installed.root), f"{path} is a link that leads outside"
        if path.is_file() and (content := path.read_bytes()).startswith(b"\x7fELF"):
            assert not re.search("RPATH|RUNPATH", run("readelf", "-d", path).stdout), path
            assert os.fsencode(ROOT) + b"/" not in content, path


def test_it_polls_records_and_explains_without_the_checkout(installed, tmp_path):
    found = json.loads(installed.shell("""
        rdmascope run --demo --period 1ms --ring rings --no-telemetry --duration 100ms
        rdmascope record --ring rings -o live.rsc
        rdmascope simulate incast -o incast.rsc >&2
        rdmascope analyze live.rsc --html live.html >&2
        rdmascope analyze incast.rsc --json""", tmp_path))
    assert "incast" in {episode["cause"] for episode in found["episodes"]}
    assert "Dygraph" in (tmp_path / "live.html").read_text()


def test_the_c_example_builds_with_pkg_config_alone_and_python_imports(installed, tmp_path):
    with engine(tmp_path, "--demo", "--period", "1ms", "--no-telemetry"):
        output = installed.shell(f"""
            cc {installed.find("consumer.c")} -o consumer $(pkg-config --cflags --libs rdmascope)
            ./consumer rings 1
            env -u LD_LIBRARY_PATH python3 -c 'import rdmascope; print(len(rdmascope.streams("rings")), "streams")'
            """, tmp_path)
    assert re.fullmatch(r"sim0/1/sim \(simulated\) frame .* Gb/s in.*\n4 streams\n", output)


@pytest.mark.skipif(not IS_ROOT, reason="only root can be other users")
def test_a_group_member_can_read_the_rings_but_not_change_them_and_others_cannot_read(unpacked, public):
    member = ["setpriv", "--reuid=61001", "--regid=61001", "--groups=61000"]
    stranger = ["setpriv", "--reuid=61002", "--regid=61002", "--clear-groups"]
    with engine(public, "--demo", "--period", "1ms", "--group", 61000, "--no-telemetry",
                executable=unpacked.command) as service:
        dump = [unpacked.command, "dump", "--ring", service.ring, "--count", "1"]
        assert len(run(*member, *dump).stdout.splitlines()) == 4
        assert "ermission denied" in run(*stranger, *dump, status=1).stderr
        for path in (service.ring, *service.ring.iterdir()):
            run(*member, "test", "-w", path, status=0 if path.is_socket() else 1)
        trigger = [unpacked.command, "trigger", "--ring", service.ring]
        assert "has no recorder" in run(*member, *trigger, status=1).stderr
        assert "ermission denied" in run(*stranger, *trigger, status=1).stderr


def test_installing_again_keeps_an_edited_config(staged):
    config = staged.find("etc/rdmascope/run.toml")
    config.write_text('period = "1ms"\n')
    meson_install(staged.root)
    assert config.read_text() == 'period = "1ms"\n'


def test_the_package_declares_its_libraries_config_files_and_licences(deb, unpacked):
    depends = set(re.findall(r"[a-z][\w.+-]+", run("dpkg-deb", "--field", deb, "Depends").stdout))
    needed = re.findall(r"NEEDED.*\[(lib.*)\]", run("readelf", "-d", unpacked.command).stdout)
    owners = run("dpkg-query", "--search", *(f"*-gnu/{library}" for library in needed)).stdout
    assert depends >= set(re.findall(r"^[^:\n]+", owners, re.M)) >= {"libc6"}
    assert "ibverbs-providers, libibumad3" in run("dpkg-deb", "--field", deb, "Recommends").stdout
    assert not [name for name in depends if re.search("dpdk|librte|-dev$|ibverbs|ibu?mad", name)]
    assert unpacked.find("conffiles").read_text().split() == [f"/etc/rdmascope/{name}.toml" for name in CONFIGS]
    for holder in ("rdmascope authors", "6WIND", "Dan Vanderkam"):  # Ours, DPDK's and dygraphs'.
        assert holder in unpacked.find("copyright").read_text()
    assert all(re.match(r"(l\S+|.r..r-.r-.) root/root .* \./(etc/|usr/(?!local)|$)", line)
               for line in run("dpkg-deb", "--contents", deb).stdout.splitlines())


def test_its_maintainer_is_whoever_built_it(deb):
    assert run("dpkg-deb", "--field", deb, "Maintainer").stdout == "Site Operations <hpc@example.org>\n"


def test_the_notices_name_what_is_in_the_binaries_and_no_library_of_the_tests(tree):
    rows = dict(re.findall(r"(?m)^  (\S+) +\S+ +(linked|compiled)", (tree / "share/doc/rdmascope/NOTICES").read_text()))
    assert rows.items() >= {"dpdk": "linked", "dygraphs": "compiled", "utfcpp": "compiled"}.items()
    assert not rows.keys() & {"googletest", "benchmark", "rapidcheck"}


def test_a_build_that_needs_this_machines_libraries_is_not_called_portable(tree):
    assert "needs [libstdc++.so.6]" in run(PACKAGING / "check-portable.sh", tree, status=1).stderr


def test_the_rpm_has_the_files_of_the_deb_in_rhels_places(tree, unpacked, builder, tmp_path):
    rpm = pack("rpm", tree, tmp_path, builder)
    listing = run("rpm", "--dbpath", tmp_path, "-qp", "--queryformat", r"[%{FILENAMES} %{FILEFLAGS:fflags}\n]", rpm)
    flags = dict(line.split(" ") for line in listing.stdout.splitlines())
    of_deb = {f"/{path.relative_to(unpacked.root)}" for path in unpacked.root.glob("[eu]*/**/*")
              if not path.is_dir() and path.name not in ("copyright", "changelog.gz")}
    assert flags.keys() >= {re.sub(r"lib/\w+-linux-gnu", "lib64", path)
                            .replace("lib/python3/dist-", "lib64/python3.9/site-") for path in of_deb}
    assert [path for path in flags if flags[path] == "cn"] == [f"/etc/rdmascope/{name}.toml" for name in CONFIGS]
    assert flags["/usr/share/licenses/rdmascope/NOTICES"] == "l"


def test_the_wheel_installs_with_pip_and_reads_a_ring(tree, builder, tmp_path):
    wheel = pack("wheel", tree, tmp_path, builder)
    assert "manylinux" not in wheel.name
    python = install_wheel(wheel, tmp_path)
    script = 'import rdmascope as r; print(r.__file__, len(r.Reader("sim0/1/sim", "rings").burst(timeout=60)))'
    with engine(tmp_path, "--demo", "--period", "1ms", "--no-telemetry"):
        module, frames = run(python, "-I", "-c", script, cwd=tmp_path).stdout.split()
    assert Path(module).is_relative_to(tmp_path / "venv") and int(frames) > 0


def test_every_line_of_the_sample_configs_is_a_valid_option(unpacked, tmp_path):
    for command, *flags in (("run", "--ring", "rings", "--no-telemetry"), ("serve", "--listen", "127.0.0.1:0"),
                            ("record", "-o", "all.rsc"), ("events",)):
        text = re.sub(r"^#(?=\S)", "", unpacked.find(f"etc/rdmascope/{command}.toml").read_text(), flags=re.M)
        # The simulator has other names than the sample's, and no fabric.
        (tmp_path / "all.toml").write_text(re.sub(r"^(lid|enable-optional|cores|ring) =.*", "", text, flags=re.M))
        run(unpacked.command, command, "--config", "all.toml", "--demo", "--device", "sim0", "--duration", "50ms",
            *flags, cwd=tmp_path)


@pytest.mark.parametrize("name", [f"rdmascope-{name}.service".replace("-run", "") for name in CONFIGS])
def test_systemd_finds_no_fault_in_a_unit_and_rates_it_as_hardened(unpacked, name, tmp_path):
    for unit in unpacked.root.glob("usr/lib/systemd/system/*"):
        assert re.search(r"^ExecStart=/usr/bin/rdmascope \w+ --config /etc/rdmascope/", unit.read_text(), re.M)
        (tmp_path / unit.name).write_text(unit.read_text().replace("=/usr/bin/", f"={unpacked.command.parent}/"))
    environment = os.environ | {"MANPATH": str(unpacked.root / "usr/share/man"),
                                "SYSTEMD_UNIT_PATH": f"{tmp_path}:/lib/systemd/system"}
    result = run("systemd-analyze", "verify", tmp_path / name, env=environment)
    assert result.stdout + result.stderr == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", tmp_path / name, env=environment)
