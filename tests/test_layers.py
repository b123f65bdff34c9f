"""Dependencies run one way, as doc/internals.md's table says."""
import re

import pytest

from support.product import ROOT

TABLE = re.findall(r"^\| `(engine/\w+|pmd)` \|.*\|(.*)\|$", (ROOT / "doc/internals.md").read_text(), re.MULTILINE)


def test_the_table_has_every_folder():
    folders = {f"engine/{path.parent.name}" for path in ROOT.glob("engine/*/meson.build")}
    assert {folder for folder, _ in TABLE} == folders | {"pmd"}


@pytest.mark.parametrize("folder, uses", TABLE, ids=[folder for folder, _ in TABLE])
def test_a_folder_includes_only_what_it_may(folder, uses):
    below = ["base"] if folder == "engine/base" else ["base", "model", *re.findall(r"`(\w+)`", uses)]
    allowed = (f"{folder}/", *(f"engine/{name}/" for name in below))
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".hpp", ".cpp")]
    assert sources
    for path in sources:
        headers = re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE)
        assert [header for header in headers if not header.startswith(allowed)] == [], path
