"""Runs the tests against a build made by `./dev sanitize`, so that any report fails the test that caused it."""
import json
import os
import re

import pytest

from support.product import BUILD

# Tests that cannot run under a sanitizer, and why.
CANNOT_RUN = {
    r"test_guest\.py|test_service\.py": "the guest is too small and slow for shadow memory",
    r"test_arm\.py": "qemu-user cannot map shadow memory",
    r"test_benchmarks\.py": "the benchmarks time their rounds, and start programs that are not ours",
    r"test_an_lcore_neither_allocates": "it replaces malloc, as the sanitizer does",
    r"test_too_few_descriptors": "the sanitizer needs descriptors of its own",
    r"test_it_needs_neither_root_nor_a_home|test_a_closed_pipe_ends_dump_quietly":
        "it wants a silent start, and the simulator starts slowly enough for a warning",
    r"test_python\.py|test_fleets\.py|test_install\.py|test_the_manuals_programs_build|test_an_installation_serves"
    r"|test_no_name_has_gone\[python":
        "a program built without the sanitizer cannot load a library built with it",
}
CANNOT_RUN_UNDER_TSAN = {
    r"test_limits\.py.*(python|huge_hole|a_ring_past)": "Python cannot load a library built with it",
    r"stopped_reading_does_not_keep|in_the_middle_of_a_write": "it holds signals back while stdio is blocked",
    r"test_128_ports|test_256_devices": "at forty times the cost, it outlasts a test's patience",
}

# Tests that need one check off, and why.
RELAXED = {
    r"test_harmless\.py|test_only_what_is_selected": "detect_leaks=0",  # It cannot run under strace.
    r"LetsAFaultAtAnotherAddressEndTheProcess": "handle_sigbus=0",  # The signal is the right result.
    r"test_the_terminal_is_put_back_however_it_ends\[6": "handle_abort=0",  # Likewise.
}
# ibsim's read() copies more than its own buffer holds.
NOT_OURS = {"asan": "interceptor_via_lib:libumad2sim.so\n", "tsan": "race:libumad2sim.so\n"}


def sanitizer():
    """The build's sanitizers, or None."""
    path = BUILD / "meson-info/intro-buildoptions.json"
    options = {option["name"]: option["value"] for option in json.loads(path.read_text())} if path.exists() else {}
    return None if options.get("b_sanitize", "none") == "none" else options["b_sanitize"]


def pytest_collection_modifyitems(items):
    cannot_run = CANNOT_RUN | (CANNOT_RUN_UNDER_TSAN if sanitizer() == "thread" else {})
    for item in items:
        for pattern, reason in cannot_run.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.skip(reason=f"under a sanitizer: {reason}"))


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports(tmp_path_factory):
    """Reports go to files, since no test reads all that its processes print."""
    folder = tmp_path_factory.mktemp("sanitizer")
    for tool, suppressions in NOT_OURS.items():
        folder.with_suffix(f".{tool}").write_text(suppressions)
    with pytest.MonkeyPatch.context() as patch:
        # The preloaded doubles come before ASan's library, which is safe since they leave malloc alone.
        patch.setenv("ASAN_OPTIONS", f"log_path={folder}/report:verify_asan_link_order=0:handle_abort=1:"
                     f"detect_stack_use_after_return=1:suppressions={folder}.asan")
        patch.setenv("UBSAN_OPTIONS", f"log_path={folder}/report:halt_on_error=1:abort_on_error=1")
        patch.setenv("TSAN_OPTIONS", f"log_path={folder}/report:suppressions={folder}.tsan")
        yield folder


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports, request, monkeypatch):
    for pattern, option in RELAXED.items():
        for variable in ("ASAN_OPTIONS", "TSAN_OPTIONS") if re.search(pattern, request.node.nodeid) else ():
            monkeypatch.setenv(variable, f"{os.environ[variable]}:{option}")
    yield
    reports = ""
    for path in sanitizer_reports.iterdir():
        reports += path.read_text(errors="replace")
        path.unlink()
    if reports:
        pytest.fail(reports, pytrace=False)
