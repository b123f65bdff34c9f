"""Dependencies run one way, as doc/architecture.md's table says."""
import re

import pytest

from support.product import ROOT

TABLE = re.findall(r"^\| `(engine/\w+|pmd)` \|.*\|(.*)\|$", (ROOT / "doc/architecture.md").read_text(), re.MULTILINE)


def test_the_table_has_every_folder():
    assert {folder for folder, _ in TABLE} == {"pmd", *(f"engine/{path.parent.name}" for path in ROOT.glob("engine/*/meson.build"))}


@pytest.mark.parametrize("folder, uses", TABLE, ids=[folder for folder, _ in TABLE])
def test_a_folder_includes_only_what_it_may(folder, uses):
    below = ["base"] if folder == "engine/base" else ["base", "model", *re.findall(r"`(\w+)`", uses)]
    allowed = (f"{folder}/", *(f"engine/{name}/" for name in below))
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".hpp", ".cpp")]
    assert sources
    assert [(path.name, header) for path in sources for header in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE)
            if not header.startswith(allowed)] == []
