"""Joins a page with its styles, scripts and plotting library into one C++ string.

Usage: embed.py PAGE DYGRAPHS_FOLDER OUTPUT DEPFILE

The string of NAME.html is returned by NAME_template().
"""
import re
import sys
from pathlib import Path

# Systems that leave out /usr/share/doc still get the licence line with which the library itself begins.
DYGRAPHS_NOTICE = Path("/usr/share/doc/libjs-dygraphs/copyright")
DELIMITER = "rdmascope"


def main(page: Path, dygraphs: Path, output: Path, depfile: Path) -> None:
    used = [page]

    def read(path: Path) -> str:
        used.append(path)
        text = re.sub(r"(//|/\*)# sourceMappingURL=.*", "", path.read_text(encoding="utf-8"))
        if re.search(rf'</script|</style|<!--|\){DELIMITER}"', text, re.IGNORECASE):
            sys.exit(f"{path} cannot be embedded: it has text that would end its element")
        return text.strip()

    def include(match: re.Match[str]) -> str:
        folder, _, name = match[1].rpartition("/")
        if name == "copyright":
            return read(DYGRAPHS_NOTICE) if DYGRAPHS_NOTICE.exists() else ""
        return read((dygraphs if folder == "dygraphs" else page.parent) / name)

    whole = re.sub(r"@include\(([\w./]+)\)", include, page.read_text(encoding="utf-8"))
    output.write_text(
        '#include "apps/report/page_template.h"\n\n'
        f'std::string_view rdmascope::report::{page.stem}_template() {{\n'
        f'  return R"{DELIMITER}({whole}){DELIMITER}";\n}}\n',
        encoding="utf-8")
    depfile.write_text(f"{output}: " + " ".join(str(path).replace(" ", "\\ ") for path in used) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
