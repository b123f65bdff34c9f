"""The image under podman, and the DaemonSet's pod under a kubelet, on the emulated ConnectX.

containers/steps.py does the steps in the guest. Each claim in the manifest's comments has a test here.
"""
import copy
import json
import re
import shlex
import shutil
import subprocess

import pytest

from containers import inputs
from containers.api_server import api_server
from containers.manifest import Manifest
from kernels import LAB
from machine import Guest
from support.cache import Unavailable, run
from support.product import ROOT, rdmascope
from support.prometheus import Metrics
from support.sysfs_tree import SysfsTree, mlx5_port

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("dist")]

VERSION = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
POD_UID = "0f5e2c1a-7b3d-4e69-a1c8-52d94be07f36"


def image_for(arch):
    run(ROOT / "dev", "dist", arch)
    return ROOT / f"build/dist/rdmascope-{VERSION}-linux-{arch}.oci.tar"


@pytest.fixture(scope="module")
def image():
    return image_for("x86_64")


@pytest.fixture(scope="module")
def manifest(image):
    return image.with_name("daemonset.yaml")


def boot(runtime, folder, image):
    shutil.copy(image, folder / "image.tar")
    (folder / "runtimes").symlink_to(inputs.runtimes())
    guest = Guest("newest", folder, connectx="dual")
    try:
        status = guest.run(shlex.join(["env", f"PYTHONPATH={LAB}/guest:{LAB.parent}", "/usr/bin/python3", "-B",
                                       f"{LAB}/containers/steps.py", runtime]))
    except Unavailable as error:
        pytest.skip(f"the newest kernel cannot be had: {error}")
    assert status == 0, guest.read("stdout") + guest.read("stderr")[-6000:]
    return guest


@pytest.fixture(scope="module")
def podman(image, tmp_path_factory):
    folder = tmp_path_factory.mktemp("podman")
    inputs.make_host_like_rhel(folder / "hosts/rhel")
    (folder / "hosts/newer").symlink_to(inputs.host_with_a_newer_glibc())
    SysfsTree(folder / "sys").add("mlx5_0", mlx5_port(link_layer="InfiniBand", lid="0x3"))
    return boot("podman", folder, image)


@pytest.fixture(scope="module")
def kubelet(image, manifest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubelet")
    shutil.copy(manifest, folder)
    (folder / "kubernetes").symlink_to(inputs.kubernetes())
    inputs.make_pause_image("localhost/pause:1", folder / "pause.tar")
    return boot("kubelet", folder, image)


def saved(guest, name):
    return json.loads(guest.read(name))


def frames(guest, name):
    """Without the temperatures, which every container can read."""
    return [json.loads(line) for line in guest.read(f"{name}.dump").splitlines() if "sysfs.hwmon" not in line]


def sources(guest, name):
    return {frame["source"] for frame in frames(guest, name)}


def agreeing(guest, name, source):
    """The counters of one source that the kernel has too. The test fails if any differs."""
    kernels = saved(guest, "kernel")
    ours = {counter: value for frame in frames(guest, name) if frame["source"] == source
            for counter, value in frame["values"].items() if counter in kernels}
    assert ours == {counter: kernels[counter] for counter in ours} and any(ours.values())
    return set(ours)


def test_podman_knows_the_image_by_the_name_in_the_manifest(podman, manifest):
    assert {each["image"] for each in Manifest(manifest).pod["containers"]} == {podman.read("image")}


def test_without_rdma_core_it_reads_netlink_and_names_the_packages(podman):
    assert sources(podman, "bare") == {"netlink"} and "np_cnp_sent" in agreeing(podman, "bare", "netlink")
    assert re.search("cannot load libibverbs.so.1 .*No such file.*install libibverbs1", podman.read("bare.doctor"))
    assert re.search("cannot load libibumad.so.3 .*No such file.*install libibumad3", podman.read("bare.mad"))


def test_top_finds_its_terminal_and_draws_in_utf_8(podman):
    assert "\x1b[?1049h" in podman.read("bare.top") and re.search("[▁-█]", podman.read("bare.top"))


@pytest.mark.parametrize("host", ["own", "newer", "rhel"])
def test_devx_runs_on_the_libraries_of_each_kind_of_host(podman, host):
    assert len(agreeing(podman, host, "devx")) >= 4


def test_the_newer_hosts_library_would_not_run_on_the_images_glibc():
    headers = run("objdump", "-p", inputs.host_with_a_newer_glibc() / "usr/lib/x86_64-linux-gnu/libmlx5.so.1")
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) > 36


def test_the_main_job_is_done_in_containers_with_networks_of_their_own(podman):
    assert saved(podman, "check")["findings"] == []
    (true,) = saved(podman, "replay")
    found = [episode for episode in saved(podman, "analysis")["episodes"]
             if episode["start_ns"] < true["end_ns"] and true["start_ns"] < episode["end_ns"]]
    # Such a container cannot read pause frames, so it may have to leave the cause open.
    assert found and all(true["cause"] in [episode["cause"], *episode["candidates"]] for episode in found)
    served = Metrics(podman.read("metrics"))("rdmascope_hardware_total", device="mlx5_0", counter="np_cnp_sent")
    assert served == saved(podman, "hw_counters")["np_cnp_sent"] > 0


def test_the_pod_gets_ready_and_its_exporter_has_what_the_engine_reads_through_devx(kubelet):
    assert {"np_cnp_sent", "rx_vport_rdma_unicast_bytes"} <= agreeing(kubelet, "shipped", "devx")
    served = Metrics(kubelet.read("metrics"))("rdmascope_hardware_total", device="mlx5_0", counter="np_cnp_sent")
    assert served == saved(kubelet, "kernel")["np_cnp_sent"]


def test_its_processes_have_no_privilege(kubelet):
    for field, value in {"Uid": "65532", "CapBnd": "0" * 16, "NoNewPrivs": "1", "Seccomp": "2"}.items():
        assert re.findall(rf"(?m)^{field}:\s+(\w+)", kubelet.read("shipped.status")) == [value] * 2


def test_a_capture_taken_through_exec_has_the_nodes_name_and_dcqcn_settings(kubelet):
    info = rdmascope("info", "--json", kubelet.folder / "shipped.rsc").stdout
    assert '"gpu017"' in info and "dcqcn" in info


@pytest.mark.parametrize("variant, expected", {
    "unchanged": "devx netlink sysfs ethtool",
    "own-network": "devx netlink",
    "no-plugin": "netlink sysfs ethtool",
    "no-usr": "netlink sysfs ethtool",
    "host-path": "netlink sysfs ethtool",
    "privileged": "devx netlink sysfs ethtool",
    "fwctl": "devx fwctl netlink sysfs ethtool"}.items())
def test_each_permission_buys_the_sources_that_its_comment_names(kubelet, variant, expected):
    assert sources(kubelet, variant) == set(expected.split())
    assert all(agreeing(kubelet, variant, source) for source in expected.split())


def test_the_host_network_buys_pause_fec_and_link_errors(kubelet):
    assert {"rx_prio3_pause", "rx_corrected_bits_phy", "rx_crc_errors_phy"} <= agreeing(kubelet, "unchanged", "ethtool")


@pytest.mark.parametrize("variant, reason", {
    "no-plugin": "/dev/infiniband", "host-path": "device cgroup", "no-usr": "needs the host's /usr"}.items())
def test_the_log_says_why_devx_is_lost(kubelet, variant, reason):
    assert reason in kubelet.read(f"{variant}.log")


def test_host_pid_buys_the_owners_of_queues(kubelet):
    def owners(name):
        return [(each["command"], each["pod"], each["qps"]) for each in saved(kubelet, f"{name}.dump")["processes"]]

    assert (owners("who"), owners("who-host-pid")) == ([(None, None, 2)], [("qp_traffic", POD_UID, 2)])


@pytest.mark.parametrize("runtime", ["podman", "kubelet"])
def test_no_container_sends_a_command_that_writes_or_upsets_the_kernel(runtime, request):
    assert saved(request.getfixturevalue(runtime), "harm") == {"commands": [], "kernel": []}


def test_the_api_server_takes_the_manifest_and_each_variant(manifest, tmp_path):
    shipped = Manifest(manifest)

    def submit(pod):
        daemon_set = copy.deepcopy(shipped.daemon_set)
        daemon_set["spec"]["template"]["spec"] = pod
        return request("/apis/apps/v1/namespaces/default/daemonsets?dryRun=All&fieldValidation=Strict", daemon_set)

    with api_server(inputs.kubernetes() / "bin", tmp_path) as request:
        for pod in (shipped.pod, *shipped.variants().values()):
            status, warnings, reply = submit(pod)
            assert (status, warnings) == (201, []), reply
        assert submit(shipped.pod | {"hostNetwerk": True})[0] == 400


def test_the_arm_image_says_so_and_runs_on_its_own_files(tmp_path):
    run("tar", "-xf", image_for("aarch64"), "--one-top-level=layout", cwd=tmp_path)
    run("umoci", "unpack", "--rootless", "--image", f"layout:localhost/rdmascope:{VERSION}", "bundle", cwd=tmp_path)
    settings, root = json.loads((tmp_path / "bundle/config.json").read_text()), tmp_path / "bundle/rootfs"
    assert settings["annotations"]["org.opencontainers.image.architecture"] == "arm64"
    assert VERSION in run("qemu-aarch64", "-L", root, root / "opt/rdmascope/bin/rdmascope", "--version")
    assert "source package glibc" in (root / "opt/rdmascope/share/doc/rdmascope/NOTICES.image").read_text()


@pytest.mark.parametrize("arch, status, complaint", [("arm64", 2, "choose x86_64"), ("x86_64", 1, "has no bin/")])
def test_the_builder_refuses_what_it_cannot_use(tmp_path, arch, status, complaint):
    result = subprocess.run([ROOT / "apps/packaging/image/build-image.sh", tmp_path, arch, tmp_path / "out"],
                            capture_output=True, text=True)
    assert (result.returncode, complaint in result.stderr, list(tmp_path.iterdir())) == (status, True, [])
