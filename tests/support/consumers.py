"""What the tests of the library, the Python module and the fleet recipe share."""
from support.product import BUILD, dump, running
from support.sysfs_tree import SysfsTree, port

PYTHON_PATH = BUILD / "apps/python"
# None of the first three survives a float.
AWKWARD = {"np_cnp_sent": 2**64 - 3, "out_of_buffer": 2**63 + 1, "rp_cnp_handled": 2**53 + 1, "rp_cnp_ignored": 0}


def awkward_tree(directory):
    """mlx5_0 has AWKWARD, and a counter that cannot be read. rxe0 has one counter of its own."""
    tree = SysfsTree(directory / "sys")
    tree.add_mlx5(values={**AWKWARD, "link_downed": 255, "symbol_error": "garbled"})
    tree.add("rxe0", port(hw_counters={"sent_pkts": 7}))
    return tree


def record_awkward(directory, name="run.rsc"):
    """A capture of awkward_tree() that has frames of both devices."""
    ring = directory / f"{name}.rings"
    polling = "--sysfs-root", awkward_tree(directory), "--period", "10ms"
    with running(directory, "run", "--ring", ring, *polling) as engine:
        engine.wait_for(lambda: "publishing" in engine.stderr, "the engine to start")
        with running(directory, "record", "--ring", ring, "-o", directory / name) as recorder:
            recorder.wait_for((directory / name).exists, "the recorder to start")
            dump("--ring", ring, "--count", 5)
            assert recorder.stop() == 0, recorder.stderr
    return directory / name
