"""`analyze --html`, as Chromium shows it."""
import csv
import json
import re
from contextlib import contextmanager

import pytest

from support.browser import chromium
from support.product import engine, rdmascope, running, wait_for

pytestmark = pytest.mark.xdist_group("browser")
START = 1_735_701_120_000_000_001  # 03:12:00 UTC, and a nanosecond that no double holds.
PERIOD = 100_000
AT_LINE_RATE = 1_250_000  # Bytes in a period at 100 Gb/s.
COUNTERS = ["rx_bytes", "tx_bytes", "ecn_marked_rx", "cnp_sent"]
THROUGHPUT = ".chart:has(.value) .canvas"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


def write_samples(path, count, sample, ports=(("node", "nic"),)):
    """`sample(i)` gives the share of line rate received and the CNPs sent in period i, or None if the read failed."""
    with path.open("w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["time_ns", "host", "device", "port", "rate_bps", *COUNTERS])
        received = cnps = 0
        for i in range(count):
            share, new_cnps = sample(i) or (0, 0)
            received, cnps = received + round(share * AT_LINE_RATE), cnps + new_cnps
            totals = [received, 1000 * i, 5 * cnps, cnps] if sample(i) else [""] * 4
            out.writerows([START + i * PERIOD, host, device, 1, 10**11, *totals] for host, device in ports)
    return path


def incasts(every):
    return lambda i: (0.97, 10) if i % every >= every - 20 and i % every < every - 10 else (0.3, 0)


@contextmanager
def report_of(browser, *inputs):
    """Opens the report, and yields what --json says. The page may neither log an error nor load anything."""
    page = inputs[0].parent / "report.html"
    found = json.loads(rdmascope("analyze", *inputs, "--json", "--html", page).stdout)
    browser.open(page)
    yield found
    browser("0")
    assert (browser.errors, browser.requests) == ([], [page.as_uri()])


def view(browser):
    """The stretch of time that the charts draw, which they must all agree on."""
    (only,) = {tuple(each) for each in browser("timeline.charts.map((chart) => chart.graph?.xAxisRange())") if each}
    return only


def drawn(browser, column):
    """One series of the first port's throughput chart: the mean received is column 1, and the peak column 2."""
    return browser(f"timeline.charts.find((chart) => chart.port).graph.rawData_.map((row) => [row[0], row[{column}]])")


def test_a_simulated_incast_is_explained_first_and_a_click_zooms_to_it(browser, tmp_path):
    rdmascope("simulate", "incast", "-o", tmp_path / "incast.rsc")
    with report_of(browser, *sorted(tmp_path.glob("*.rsc"))) as found:
        assert browser.text("#simulated") == "Simulated data" and "(simulated)" in browser("document.title")
        assert browser.text(".finding .chip") == "incast"
        assert browser("byId('findings').offsetTop < Math.min(300, byId('timeline').offsetTop)")
        whole = view(browser)

        browser.click(".finding .figures")
        chosen = browser("timeline.episode.startNs")
        (episode,) = [one for one in found["episodes"] if str(one["start_ns"]) == chosen and one["cause"] == "incast"]
        origin = int(browser("String(origin)"))
        start, end = view(browser)
        assert start < episode["start_ns"] - origin < episode["end_ns"] - origin < end
        assert end - start < (whole[1] - whole[0]) / 4
        assert browser.texts(".finding li")[0] in str(episode["evidence"])
        assert "Held back at that moment" in browser.text(".finding")
        assert len(browser.texts("#charts h3")) == 2, "the sender is plotted beside its receiver"
        assert abs(browser("byId('timeline').getBoundingClientRect().top")) < 1

        address = browser("location.hash")
        browser.open(tmp_path / "report.html", address)
        assert view(browser) == (start, end)


def test_a_triggers_reason_is_shown_as_text_and_a_click_zooms_to_its_time(browser, tmp_path):
    reason = "</script><img src=x> job 7"
    with engine(tmp_path, "--demo", "--period", "1ms", "--no-telemetry") as source, \
            running(tmp_path, "record", "--ring", source.ring, "-o", tmp_path / "a.rsc", "--post", "200ms") as flight:
        flight.wait_for(lambda: "keeping" in flight.stderr, "some history")
        rdmascope("trigger", "--ring", source.ring, "--reason", reason, "--wait")
    with report_of(browser, tmp_path / "a.rsc") as found:
        assert browser.texts("#triggers b") == [reason]
        browser.click("#triggers .link")
        start, end = view(browser)
        assert start < found["triggers"][0]["time_ns"] - found["start_ns"] < end < start + 200_000_000


def test_senders_that_ignore_cnps_are_a_finding_of_their_own_as_in_the_text(browser, tmp_path):
    rdmascope("simulate", "cc_ignored", "-o", tmp_path / "a.rsc", "--duration", "200ms")
    text = rdmascope("analyze", tmp_path / "a.rsc").stdout
    with report_of(browser, tmp_path / "a.rsc"):
        assert browser.texts(".finding .chip") == ["cc_ignored", "cc_ignored", "incast"]
        assert browser.texts(".finding .figure:first-child b") == re.findall(r"When +\S+ (\S+)", text)


@pytest.mark.parametrize("cnps, peak", [(227, "11.4 M/s"), (225, "11.3 M/s")])
def test_a_peak_halfway_between_two_figures_is_rounded_alike_in_the_words_and_the_plot(browser, tmp_path, cnps, peak):
    with report_of(browser, write_samples(tmp_path / "a.csv", 500, lambda i: (0.97, cnps if 200 <= i < 220 else 0))):
        assert f"(peak {peak})" in browser.text(".finding li") and f"peak {peak}" in browser.texts(".legend")[1]


def test_a_condition_is_a_finding_though_it_came_in_no_episode(browser, tmp_path):
    rows = "".join(f"{START + i * 10**7},100G,{i * 10**7},{i}\n" for i in range(200))
    (tmp_path / "a.csv").write_text("time_ns,rate_bps,rx_bytes,symbol_error\n" + rows)
    with report_of(browser, tmp_path / "a.csv"):
        assert browser.text("#verdict") == "1 finding on 1 port"
        assert browser.texts(".finding .chip") == ["link_errors"] and "199 symbol errors" in browser.text(".finding li")
        assert "ECN marks and CNPs" in browser.texts("#coverage p")[1] and "full_load=86%" in browser.text("#parameters")
        browser.click(".finding li")


def test_dragging_zooms_every_chart_and_episodes_are_shaded(browser, tmp_path):
    with report_of(browser, write_samples(tmp_path / "a.csv", 1000, incasts(500))) as found:
        def tinted(time):
            # The top of a chart is above every line.
            return browser(f"{{ const graph = timeline.charts[0].graph; const x = graph.toDomXCoord({time});"
                           "const copy = new OffscreenCanvas(1, 1).getContext('2d');"
                           "copy.drawImage(graph.hidden_, -Math.round(x), -3);"
                           "copy.getImageData(0, 0, 1, 1).data[3] > 0 }")

        middle = (found["episodes"][0]["start_ns"] + found["episodes"][0]["end_ns"]) // 2 - START
        assert tinted(middle) and not tinted(middle - 3_333_333)

        whole = view(browser)
        browser.drag(THROUGHPUT, 0.4, 0.6)
        start, end = view(browser)
        assert 0.3 * whole[1] < start < 0.4 * whole[1] and 0.55 * whole[1] < end < 0.6 * whole[1]
        browser.click("#zoom-in")
        assert view(browser)[1] - view(browser)[0] == pytest.approx((end - start) / 2)
        browser.click(THROUGHPUT, times=2)
        assert view(browser) == whole

        browser.click(THROUGHPUT, browser(f"timeline.charts[0].graph.toDomXCoord({middle})"
                                          "/ timeline.charts[0].canvas.clientWidth"))
        wait_for(lambda: view(browser) != whole, "the click to zoom")
        assert browser("timeline.episode.startNs") == str(found["episodes"][0]["start_ns"])


def test_times_are_exact_to_the_nanosecond_and_follow_the_chosen_zone(browser, tmp_path):
    browser.call("Emulation.setTimezoneOverride", timezoneId="Asia/Kolkata")
    with report_of(browser, write_samples(tmp_path / "a.csv", 500, incasts(500))) as found:
        (episode,) = found["episodes"]
        assert episode["start_ns"] != int(float(episode["start_ns"]))
        browser.click("#episodes tbody tr")
        browser.click("#selected summary")
        assert f"{episode['start_ns']} ns to {episode['end_ns']} ns" in browser.text("#selected")
        assert "2025-01-01 03:12:00.047900 UTC" in browser.text("#selected")
        browser.choose("#zone", "local")
        assert "2025-01-01 08:42:00.047900 UTC+05:30" in browser.text("#selected")
        assert browser.text(".dygraph-axis-label-x").startswith("08:42:00.04")
        assert browser.texts("#simulated:not([hidden])") == []


def test_a_short_peak_survives_in_a_long_capture_and_a_gap_stays_a_gap(browser, tmp_path):
    def sample(i):
        return None if 10_000 <= i < 15_000 else (0.9 if i == 41_234 else 0.1 + i % 7 / 100, 0)

    with report_of(browser, write_samples(tmp_path / "a.csv", 60_000, sample)):
        assert browser.text("#verdict") == "No congestion episode was found"
        assert browser.texts("#ranking:not([hidden]), #episodes:not([hidden]), .finding") == []
        peaks = drawn(browser, 2)
        when, peak = max((row for row in peaks if row[1] is not None), key=lambda row: row[1])
        assert peak == pytest.approx(90e9, rel=1e-3) and when == pytest.approx(41_234 * PERIOD, rel=0.01)
        assert max(mean or 0 for _, mean in drawn(browser, 1)) < 20e9
        assert "peak 90 Gb/s" in browser.text(".legend")
        gap = [time / PERIOD for time, value in peaks if value is None]
        assert (gap[0], gap[-1]) == pytest.approx((10_000, 15_000), abs=150)
        assert browser.texts("#congestion td")[2:5] == ["0", "0", "\u2013"], "absent is not 0"


def test_nothing_is_drawn_across_a_reset_and_one_sample_makes_a_page_too(browser, tmp_path):
    samples = tmp_path / "a.csv"
    totals = [(i, 10**9 + 1000 * i) for i in range(100)] + [(i, 1000 * i) for i in range(150, 250)]
    samples.write_text("time_ns,rx_bytes\n" + "".join(f"{START + i * PERIOD},{total}\n" for i, total in totals))
    with report_of(browser, samples):
        gap = [time / PERIOD for time, mean in drawn(browser, 1) if mean is None]
        assert (gap[0], gap[-1]) == pytest.approx((99, 150), abs=1)
    with report_of(browser, write_samples(samples, 1, incasts(500))):
        assert "no readings to plot" in browser.text("#charts")
        assert browser.texts("#caveats li")


def test_thousands_of_episodes_on_128_ports_stay_a_short_page(browser, tmp_path):
    ports = [(f"node{i // 8}", f"nic{i % 8}") for i in range(128)]
    with report_of(browser, write_samples(tmp_path / "a.csv", 1700, incasts(100), ports)) as found:
        assert len(found["episodes"]) == 128 * 17
        assert browser.text("#verdict") == "2,176 congestion episodes on 128 ports"
        assert browser("document.querySelectorAll('*').length") < 3000
        assert (tmp_path / "report.html").stat().st_size < 10e6

        browser.choose("#port-filter", "127")
        assert set(browser.texts("#episodes td:nth-child(2)")) == {browser("report.ports[127].label")}
        assert len(browser.texts("#episodes tbody tr")) == 17
        browser.click("#ranking .more")
        assert len(browser.texts("#ranking tbody tr")) == 30
        browser.click("#traffic th button")
        assert browser.texts("#traffic td:first-child")[:3] == ["node0 nic0/1"] * 2 + ["node0 nic1/1"]
        browser.choose("#add-port", "100")
        assert len(browser.texts("#charts h3")) == 2 and view(browser)


def test_names_stay_text(browser, tmp_path):
    host, device = "</script></noscript><!--<script>", "<img src=x onerror=throw(1)>@slot(data)&amp;\u2028'\""
    samples = write_samples(tmp_path / "<b>.csv", 500, incasts(500), [(host, device), ("other", "nic")])
    with report_of(browser, samples):
        browser.click(".finding .figures")
        assert f"{host} {device}/1" in browser("[...document.querySelectorAll('.port')].map((n) => n.textContent)")
        assert "<b>.csv" in browser.text("#files")
        assert browser("[document.images.length, document.scripts.length]") == [0, 3]


def test_the_page_has_its_findings_without_scripts_and_its_librarys_licence(tmp_path):
    page = rdmascope("analyze", write_samples(tmp_path / "a.csv", 500, incasts(500)), "--html", "-").stdout
    assert page.startswith("<!doctype html>") and page.endswith("</html>\n")
    assert "incast" in page.partition("<noscript>")[2].partition("</noscript>")[0]
    assert "@license" in page and "sourceMappingURL" not in page


def test_it_replaces_an_earlier_report_and_nothing_else(tmp_path):
    samples, page = write_samples(tmp_path / "a.csv", 50, incasts(500)), tmp_path / "report.html"
    for _ in range(2):
        assert str(page) in rdmascope("analyze", samples, "--html", page).stderr
    page.write_text("notes")
    assert "--force" in rdmascope("analyze", samples, "--html", page, status=1).stderr
    rdmascope("analyze", tmp_path / "absent.csv", "--html", page, "--force", status=1)
    assert page.read_text() == "notes"
    rdmascope("analyze", samples, "--html", page, "--force")
    assert "one of the files" in rdmascope("analyze", samples, "--html", samples, "--force", status=2).stderr
    assert "cannot create" in rdmascope("analyze", samples, "--html", tmp_path / "no/page.html", status=1).stderr
    rdmascope("analyze", samples, "--html", "-", "--json", status=2)
