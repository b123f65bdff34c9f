"""Checks ring.pml with Spin, under the memory orders that the ring's source really asks for."""
import re
import subprocess
from pathlib import Path

import pytest

from support.cache import run
from support.product import PATIENCE, ROOT

pytestmark = pytest.mark.xdist_group("spin")

MODEL = Path(__file__).with_name("ring.pml")
SOURCE = "".join((ROOT / "engine/ring" / name).read_text() for name in ("writer.cpp", "reader.cpp"))
# For each place in the model: the code up to its memory order, and the promises that can break without it.
PLACES = {
    "RELEASE_STAMP": ("trailer.stamp.store(layout::stamp_complete(seq), ", "no_torn_frame|no_false_damage"),
    "RELEASE_HEAD": ("header.head.store(seq + 1, ", "no_torn_frame|no_false_damage"),
    "RELEASE_CLAIM": ("next_stamp.store(layout::stamp_claimed(seq + 1), ", "no_false_damage"),
    "RELEASE_FENCE": ("std::atomic_thread_fence(", "no_torn_frame"),
    "RELEASE_STOPPED": ("header_->stopped.store(1, ", "all_accounted_for"),
    "ACQUIRE_HEAD": ("header().head.load(", "no_torn_frame|no_false_damage"),
    "ACQUIRE_NEWEST_STAMP": ("trailer_of(at.slot).stamp.load(", "no_torn_frame"),
    "ACQUIRE_STAMP": ("trailer_of(cursor_.slot).stamp.load(", "no_torn_frame|no_false_damage"),
    "ACQUIRE_FENCE": ("std::atomic_thread_fence(", "no_torn_frame"),
    "ACQUIRE_STOPPED": ("header().stopped.load(", "all_accounted_for"),
}


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """Spin's report, with the named places relaxed."""
    folder = tmp_path_factory.mktemp("spin")
    run("spin", "-a", MODEL, cwd=folder)
    run("cc", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c", cwd=folder)

    def report(*relaxed):
        bits = sum(1 << int(re.search(rf"#define {place} (\d+)", MODEL.read_text())[1]) for place in relaxed)
        return subprocess.run([folder / "pan", "-n", "-w20"], env={"RELAXED": str(bits)}, cwd=folder,
                              capture_output=True, text=True, timeout=PATIENCE).stdout

    return report


def test_the_shipped_protocol_keeps_its_promises_under_every_reordering(check):
    relaxed = [place for place, (code, _) in PLACES.items()
               if f"{code}std::memory_order_{place.partition('_')[0].lower()})" not in SOURCE]
    report = check(*relaxed)
    assert "errors: 0" in report, f"with {relaxed} relaxed: {report}"
    assert "Search not completed" not in report and "too small" not in report, report


def test_the_model_has_every_ordering_of_the_source():
    assert len(re.findall(r"memory_order_(?!relaxed)", SOURCE)) == len(PLACES)


@pytest.mark.parametrize("place", PLACES)
def test_a_promise_breaks_without(check, place):
    assert re.search(rf"assertion violated ({PLACES[place][1]})\b", check(place))
