"""The README, the manual, --help, the man page and completion say what the product does."""
import json
import os
import re
import subprocess

import pytest

from support.manual import FENCE, anchor_of, names_in
from support.product import BUILD, PATIENCE, ROOT, dump, rdmascope

PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.md"))]
GENERATED = BUILD / "apps/packaging"
COMMANDS = re.findall(r"^  (\w+)", rdmascope("--help").stdout.partition("Commands:")[2].partition("Examples:")[0], re.M)


def name_of(page):
    return str(page.relative_to(ROOT))


def shell(script, folder):
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}", "RUNTIME_DIRECTORY": str(folder)}
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, env=environment, text=True,
                            stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE)
    assert result.returncode == 0, f"{script}\n{result.stderr}"
    return result.stdout


def scripts_of(page):
    """Without the lines that run ./dev, under which this test runs."""
    blocks = FENCE.findall(page.read_text())
    return [re.sub(r"^\./dev .*", "", text, flags=re.M) for kind, text in blocks if kind == "sh"]


def prose_of(page):
    return FENCE.sub("", page.read_text())


def links_of(page):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`.*?`", "", prose_of(page))) if "://" not in link]


def anchors_of(page):
    return set(map(anchor_of, re.findall(r"^#+ (.*)", prose_of(page), re.M)))


def flags_of(command):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", rdmascope(command, "--help").stdout, re.M))


@pytest.mark.parametrize("page", filter(scripts_of, PAGES), ids=name_of)
def test_a_pages_commands_run_in_order(page, tmp_path):
    for script in scripts_of(page):
        shell(script, tmp_path)


def test_every_link_leads_to_a_file_and_a_heading():
    def is_sound(page, link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    broken = [f"{name_of(page)}: {link}" for page in PAGES for link in links_of(page) if not is_sound(page, link)]
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize("index", ["README.md", "doc/README.md"])
def test_an_index_has_every_page(index):
    linked = {os.path.basename(link) for link in links_of(ROOT / index)}
    assert {page.name for page in PAGES} - linked == {"README.md"}


def test_the_pages_that_the_code_names_exist():
    files = [path for folder in ("apps", "bench", "engine", "pmd", "tests") for path in (ROOT / folder).rglob("*")
             if path.suffix in (".h", ".cpp", ".py", ".sh", ".toml", ".yml")]
    named = {page for path in files for page in re.findall(rb"\bdoc/[\w-]+\.md", path.read_bytes())}
    assert named and [page for page in named if not (ROOT / page.decode()).exists()] == []


def test_commands_that_need_hardware_use_flags_that_exist():
    known = {command: flags_of(command) for command in COMMANDS}
    wrong = [f"{name_of(page)}: {command} {flag}" for page in PAGES
             for command, rest in re.findall(r"^\$ .*?\brdmascope (\w+) ([^|&#\n]*)", page.read_text(), re.M)
             for flag in re.findall(r"(?<!\S)--[\w-]+", rest) if command in known and flag not in known[command]]
    assert wrong == []


@pytest.mark.parametrize("name", ["commands", "counter-reference"])
def test_a_generated_page_is_up_to_date(name):
    fresh = subprocess.check_output([GENERATED / "describe-rdmascope", name], text=True)
    written = (ROOT / f"doc/{name}.md").read_text().partition("./dev manual. -->\n")[2]
    if written != fresh:
        pytest.fail(f"doc/{name}.md is stale: run ./dev manual", pytrace=False)


def test_every_json_key_of_dump_list_and_doctor_is_in_the_manual():
    def keys(value):
        if isinstance(value, list):
            return set().union(*map(keys, value))
        if isinstance(value, dict):  # The keys of an object that is not in an array are names of counters.
            return set(value) | keys([item for item in value.values() if isinstance(item, list)])
        return set()

    outputs = {"dump": dump("--demo", "--pma-view", "--count", 1),
               "doctor": json.loads(rdmascope("doctor", "--demo", "--json", "--duration", "10ms").stdout),
               "list": json.loads(rdmascope("list", "--demo", "--json").stdout)}
    for command, output in outputs.items():
        assert keys(output) and keys(output) <= names_in(f"formats.md#{command}")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_those_that_need_no_hardware_run(command, tmp_path):
    examples = rdmascope(command, "--help").stdout.partition("Examples:\n")[2].strip().split("\n  ")
    assert all(example.startswith(f"rdmascope {command}") for example in examples)
    for example in examples:
        if "--demo" not in example and command != "simulate":
            continue
        # Each ends soon, and keeps off the ports and directories of whatever else runs here.
        example = re.sub(r"--ring \S+", "--ring rings", example)
        example += " --duration 300ms" * ("--demo" in example and "--duration" in flags_of(command))
        example += " --listen 127.0.0.1:0" * (command == "serve")
        shell(example, tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_in_120_columns(command):
    assert [line for line in rdmascope(command, "--help").stdout.splitlines() if len(line) > 120] == []


def test_the_man_page_has_every_command_and_flag_and_no_warning():
    result = subprocess.run(["man", "--warnings", "-l", GENERATED / "rdmascope.1"], capture_output=True, text=True,
                            check=True, env=os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "100"})
    assert result.stderr == ""
    for command in COMMANDS:
        assert f"$ rdmascope {command}" in result.stdout
        assert flags_of(command) - set(result.stdout.split()) == {"--help"}


def completions(line, folder):
    script = f'source "{GENERATED}/rdmascope"; set +eu; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))'
    return set(shell(script + '; _rdmascope; echo "${COMPREPLY[@]}"', folder).split())


def test_completion_offers_each_commands_own_flags(tmp_path):
    assert completions("rdmascope ''", tmp_path) == {*COMMANDS, "--help", "--version"}
    for command in COMMANDS:
        assert completions(f"rdmascope {command} --", tmp_path) == flags_of(command)


@pytest.mark.parametrize("line, expected", [
    ("dump --format ''", {"jsonl", "csv"}),
    ("export --format ''", {"csv", "trace"}),
    ("dump --format = j", {"jsonl"}),
    ("run --source bar,d", {"bar,devx"}),
    ("top -c cnp_s", {"cnp_sent"}),
    ("simulate inc", {"incast"}),
    ("counters en", {"enable"}),
    ("run --period ''", set()),
])
def test_completion_offers_values(line, expected, tmp_path):
    assert completions("rdmascope " + line, tmp_path) == expected
