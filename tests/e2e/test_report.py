"""`analyze --html` and `compare --html`, as Chromium shows it."""
import csv
import json
import re
import resource
import signal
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
def report_of(browser, *inputs, width=1280):
    """Opens the report, and yields what --json says. The page may neither log an error nor load anything."""
    page = inputs[0].parent / "report.html"
    found = json.loads(rdmascope("analyze", *inputs, "--json", "--html", page).stdout)
    browser.open(page, width=width)
    yield found
    browser("0")
    assert (browser.errors, browser.requests) == ([], [page.as_uri()])
    assert browser("document.documentElement.scrollWidth") <= width


def view(browser):
    """The stretch of time that the charts draw, which they must all agree on."""
    (only,) = {tuple(each) for each in browser("timeline.charts.map((chart) => chart.graph?.xAxisRange())") if each}
    return only


def drawn(browser, column):
    """One series of the first port's throughput chart: the mean received is column 1, and the peak column 2."""
    return browser(f"timeline.charts.find((chart) => chart.port).graph.rawData_.map((row) => [row[0], row[{column}]])")


def is_on_screen(browser, selector):
    """And under nothing else, such as the timeline's bar."""
    return browser(f"{{ const node = [...document.querySelectorAll({json.dumps(selector)})].at(-1);"
                   "const box = node.getBoundingClientRect();"
                   "node.contains(document.elementFromPoint(box.x + 2, box.y + box.height / 2)) }")


def go_back(browser):
    entry = browser("JSON.stringify(history.state)")
    browser("history.back()")
    wait_for(lambda: browser("JSON.stringify(history.state)") != entry, "the entry before")


def training(folder, *options):
    """A simulated job, and its truth."""
    rdmascope("simulate", "training", "-o", folder, *options)
    return folder, json.loads((folder / "truth.json").read_text())


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed") / "mixed.rsc"
    rdmascope("simulate", "mixed", "-o", path, "--duration", "2s")
    return path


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
        assert browser.texts(".finding .figure:first-child b") == re.findall(r"When +\d\S+ (\S+)", text)


@pytest.mark.parametrize("cnps, peak", [(227, "11.4 M/s"), (225, "11.3 M/s")])
def test_a_peak_halfway_between_two_figures_is_rounded_alike_in_the_words_and_the_plot(browser, tmp_path, cnps, peak):
    with report_of(browser, write_samples(tmp_path / "a.csv", 500, lambda i: (0.97, cnps if 200 <= i < 220 else 0))):
        assert f"(peak {peak})" in browser.text(".finding li") and f"peak {peak}" in browser.texts(".legend")[1]


def test_a_condition_is_a_finding_though_it_came_in_no_episode(browser, tmp_path):
    rows = "".join(f"{START + i * 10**7},100G,{i * 10**7},{i}\n" for i in range(200))
    (tmp_path / "a.csv").write_text("time_ns,rate_bps,rx_bytes,symbol_error\n" + rows)
    with report_of(browser, tmp_path / "a.csv"):
        assert browser.text("#verdict") == "1 critical finding"
        assert browser.texts(".finding .chip") == ["link_errors"] and "199 symbol errors" in browser.text(".finding li")
        assert "ECN marks and CNPs" in browser.texts("#coverage p")[1]
        assert "full_load=86%" in browser.text("#parameters")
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
        assert browser.text("#verdict") == "Nothing found"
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
        assert "128 ports \u00b7 2,176 episodes" in browser.text("#scope")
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
        browser.click("#add")
        assert browser.texts("#charts h3")[-1] == browser("report.ports[100].label") and view(browser)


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


def test_a_full_disk_leaves_the_earlier_report_as_it_was(tmp_path):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    samples, page = write_samples(tmp_path / "a.csv", 50, incasts(500)), tmp_path / "report.html"
    (tmp_path / "latest.html").symlink_to(page)
    rdmascope("analyze", samples, "--html", page)
    page.chmod(0o600)
    earlier = page.read_bytes()
    for command in ["analyze", samples], ["compare", samples, samples]:
        assert "unchanged" in rdmascope(*command, "--html", page, status=1, preexec_fn=fill_up).stderr
    assert page.read_bytes() == earlier and len(list(tmp_path.iterdir())) == 3
    rdmascope("compare", samples, samples, "--html", tmp_path / "latest.html")
    assert page.read_bytes() != earlier and page.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("duration, drawn_findings", [("20s", 2), pytest.param("60s", 99, marks=pytest.mark.long)])
def test_each_findings_worst_episode_has_single_samples_and_an_averaged_view_says_so(browser, tmp_path, duration,
                                                                                     drawn_findings):
    rdmascope("simulate", "mixed", "-o", tmp_path / "a.rsc", "--duration", duration)
    with report_of(browser, tmp_path / "a.rsc") as found:
        assert browser("findings.map(({ worst }) => Object.values(worst.port.plots).flatMap(decodePoints).filter("
                       "(point) => point.averaged && point.end > worst.start && point.start < worst.end).length)"
                       ) == [0] * len(found["findings"])
        for index, finding in enumerate(found["findings"][:drawn_findings]):
            browser(f"timeline.showEpisode(findings[{index}].worst)")
            worst = found["episodes"][finding["episodes"][0]]
            assert browser("timeline.episode.startNs") == str(worst["start_ns"])
            assert browser("document.querySelector('.averaged').hidden"), finding["kind"]
            start, end = browser("[timeline.episode.start, timeline.episode.end]")
            column = 1 if worst["direction"] == "rx" else 3
            means = [mean for time, mean in drawn(browser, column) if start < time < end]
            assert abs(sum(means) / len(means)) == pytest.approx(worst["throughput"]["during_bps"], rel=0.03, abs=1e9)
        browser.click("#zoom-all")
        assert browser.texts(".averaged:not([hidden])") == [], "a pixel is wider than any average"
        browser("timeline.showEpisode(report.episodes.reduce((a, b) => (b.length < a.length ? b : a)))")
        assert re.fullmatch(r"averaged over up to [\d.]+ ms", browser.text(".averaged:not([hidden])"))


@pytest.mark.parametrize("lost", ["reads", "frames"])
def test_time_without_samples_is_not_filled_as_traffic(browser, tmp_path, lost):
    rows = [f"{START + i * PERIOD},100G," + ("," if 200 <= i < 800 else f"{i * 10**6},{i * 10**6}")
            for i in range(1000) if lost == "reads" or not 200 <= i < 800]
    (tmp_path / "a.csv").write_text("time_ns,rate_bps,rx_bytes,tx_bytes\n" + "\n".join(rows) + "\n")
    with report_of(browser, tmp_path / "a.csv"):
        def coloured_pixels(period):
            return browser("{ const graph = timeline.charts[0].graph; const { height } = graph.hidden_;"
                           "const copy = new OffscreenCanvas(1, height).getContext('2d');"
                           f"copy.drawImage(graph.hidden_, -Math.round(graph.toDomXCoord({period * PERIOD})), 0);"
                           "const { data } = copy.getImageData(0, 0, 1, height);"
                           "data.filter((red, i) => i % 4 === 0 && data[i + 2] - red > 60).length }")

        assert coloured_pixels(130) > 80 and coloured_pixels(530) == 0
        browser.point_at(THROUGHPUT)
        assert browser.texts(".value") == ["no sample; mean 80 Gb/s"] * 2


def test_every_sample_within_a_receiver_not_ready_episode_has_a_reading(browser, tmp_path):
    rdmascope("simulate", "receiver_not_ready", "-o", tmp_path / "a.rsc")
    with report_of(browser, tmp_path / "a.rsc"):
        browser.click(".finding .figures")
        assert browser("timeline.episode.cause") == "receiver_not_ready"
        readings = browser("Array.from({ length: 300 }, (_, i) => { timeline.readOut(i / 300);"
                           "return [...document.querySelectorAll('.value')].map((node) => node.textContent) }).flat()")
        assert len(readings) >= 900 and [text for text in readings if text.startswith("no ")] == []


def test_the_keyboard_gets_through_the_tables_and_buttons_keep_the_focus(browser, mixed):
    with report_of(browser, mixed):
        browser.focus("#episodes tbody tr")
        browser.press("Tab", "Tab")
        assert browser.has_focus("#episodes tbody tr:nth-child(3)")
        browser.press("Enter")
        assert browser.has_focus("#timeline") and browser("timeline.episode.id") == 2

        browser.focus("#next")
        browser.press("Enter", "Enter")
        assert browser.has_focus("#next") and browser.text("#place").startswith("3 of")
        browser.focus("#previous")
        browser.press("Enter", "Enter", "Enter")
        assert browser.has_focus("#previous[aria-disabled=true]") and browser.text("#place").startswith("1 of")

        browser.focus("#episodes th button")
        browser.press("Enter", "Enter")
        assert browser.has_focus("#episodes th[aria-sort=descending] button")
        browser.focus("#findings .more")
        browser.press("Enter")
        assert browser.has_focus(".finding:nth-child(4)")

        plotted = browser.texts("#charts h3")
        browser.focus("#add-port")
        browser.press("ArrowDown", "ArrowDown", "ArrowDown")
        assert browser.texts("#charts h3") == plotted
        browser.press("Tab", "Enter")
        assert browser.has_focus("#add") and browser.texts("#charts h3") == [*plotted, "node4 sim0/1"]
        browser.focus(".port-heading .link")
        browser.press("Enter")
        assert browser.has_focus(".port-heading") and browser.texts("#charts h3") == [*plotted[1:], "node4 sim0/1"]


def test_the_congested_port_has_a_lane_among_many_senders_that_lost_more(browser, tmp_path):
    rdmascope("simulate", "incast", "-o", tmp_path / "a.rsc", "--fan-in", "32")
    samples = write_samples(tmp_path / "b.csv", 500, incasts(500), [(f"other{i}", "nic") for i in range(20)])
    with report_of(browser, tmp_path / "a.rsc", samples) as found:
        assert len(found["ranking"]) > len(browser.texts(".lanes div"))
        assert browser.text(".finding .port") in browser.texts(".lanes div")
        browser("timeline.showEpisode(portsByRank.findLast((port) => port.episodes.length).episodes[0])")
        assert browser.text("#selected .port") in browser.texts(".lanes div")


def test_an_added_port_comes_into_view_and_stays_and_back_retraces_each_step(browser, mixed):
    with report_of(browser, mixed):
        whole = view(browser)
        browser.click(".finding .figures")
        first = view(browser)
        other = browser("report.ports.findLast((port) => !timeline.ports.includes(port)).id")
        browser.choose("#add-port", str(other))
        browser.click("#add")
        added = browser(f"report.ports[{other}].label")
        assert browser.texts("#charts h3")[-1] == added and is_on_screen(browser, "#charts h3")
        browser.click("#previous")
        assert view(browser) != first and added in browser.texts("#charts h3")

        go_back(browser)
        assert view(browser) == first and added in browser.texts("#charts h3")
        go_back(browser)
        assert view(browser) == first and added not in browser.texts("#charts h3")
        go_back(browser)
        assert view(browser) == whole and browser("[location.hash, byId('selected').hidden]") == ["", True]


def test_an_episode_can_be_clicked_again_after_zooming_out(browser, tmp_path):
    with report_of(browser, write_samples(tmp_path / "a.csv", 500, incasts(500))):
        browser.click(".finding .figures")
        close = view(browser)
        browser.click("#zoom-all")
        browser.click(THROUGHPUT, browser("timeline.charts[0].graph.toDomXCoord(timeline.episode.start + 5e5)"
                                          "/ timeline.charts[0].canvas.clientWidth"))
        wait_for(lambda: view(browser) == close, "the click to zoom")


def test_filters_count_rightly_keep_the_order_say_when_nothing_is_left_and_guide_next(browser, mixed):
    with report_of(browser, mixed) as found:
        losses = sorted((one for one in found["episodes"] if one["cause"] == "loss"),
                        key=lambda one: one["start_ns"] - one["end_ns"])
        browser.click("#episodes th:nth-child(4) button")
        browser.choose("#cause-filter", "loss")
        assert browser.text("#episode-count") == f"{len(losses)} of {len(found['episodes'])}"
        browser.click("#episodes tbody tr")
        for episode in losses[:3]:
            assert browser("[timeline.episode.cause, timeline.episode.length]") == [
                "loss", episode["end_ns"] - episode["start_ns"]]
            browser.click("#next")

        hosts = [one["host"] for one in losses]
        counts = {f"{port['host']} sim0/1 ({hosts.count(port['host'])})": hosts.count(port["host"])
                  for port in found["ranking"]}
        assert set(browser.texts("#port-filter option")) == {f"Every port ({len(losses)})", *counts}
        browser.choose("#port-filter", browser("[...byId('port-filter')].find(({ text }) => /\\(0/.test(text)).value"))
        assert browser.texts("#episodes tbody tr") == [] and "No episode" in browser.text("#episodes .empty")
        assert "loss (0)" in browser.texts("#cause-filter option")
        browser.click("#episodes .empty .link")
        assert len(browser.texts("#episodes tbody tr")) == 20 and browser.texts("#episodes [aria-sort]") == ["Lasted"]


@pytest.mark.parametrize("width", [400, 480, 560, 640, 1280])
def test_pointed_values_and_long_names_can_be_read_at_any_width(browser, tmp_path, width):
    hosts = [f"training-cluster-west-rack-of-gpu-node-{i:03}" for i in (17, 18)]

    def sample(i):
        return (0.873 + i % 2 / 9, 1 + i % 2 * 10) if 1000 < i < 5000 else (0.3, 0)

    with report_of(browser, write_samples(tmp_path / "a.csv", 6000, sample, [(host, "mlx5_0") for host in hosts]),
                   width=width):
        heights = "[byId('plots').offsetTop, byId('plots').offsetHeight]"
        before = browser(heights)
        browser.point_at(THROUGHPUT)
        assert re.fullmatch(r"mean .*, peak 98.4 Gb/s", browser.text(".value")) and browser(heights) == before
        assert browser("[...document.querySelectorAll('.value')].every((node) => {"
                       "const [box, legend] = [node, node.closest('.legend')].map((n) => n.getBoundingClientRect());"
                       "return node.scrollWidth <= node.clientWidth && box.right <= legend.right + 1"
                       "  && box.bottom <= legend.bottom + 1 })")
        # Where each name's number is drawn, against the box that clips it.
        assert browser("[...document.querySelectorAll('.clipped bdi')].map((node) => {"
                       "const range = new Range(), at = node.textContent.search(/01[78]/);"
                       "range.setStart(node.firstChild, at); range.setEnd(node.firstChild, at + 3);"
                       "const [box, clip] = [range, node.parentNode].map((one) => one.getBoundingClientRect());"
                       "return box.left >= clip.left && box.right <= clip.right })") == [True] * 4


def test_a_time_that_was_not_measured_is_a_dash(browser, tmp_path):
    rows = "".join(f"{START + i * PERIOD},100G,{50 * min(max(i - 200, 0), 20)}\n" for i in range(500))
    (tmp_path / "a.csv").write_text("time_ns,rate_bps,cnp_handled\n" + rows)
    with report_of(browser, tmp_path / "a.csv") as found:
        assert found["episodes"][0]["time_lost_ns"] is None
        assert browser.texts("#episodes td")[-3:] == ["\u2013"] * 3 and browser.texts("#ranking td")[1] == "\u2013"


def darkest(browser, section):
    """The label of the heat map's darkest cell."""
    return browser(f"[...document.querySelectorAll('{section} .cell')].map((node) => "
                   "[node.style.backgroundColor.match(/\\d+/g)[1], node.ariaLabel]).sort(([a], [b]) => a - b)[0][1]")


def test_a_late_host_shows_in_the_findings_the_heat_map_and_the_steps(browser, tmp_path):
    job, truth = training(tmp_path / "job", "--hosts", "12", "--fault", "late_host")
    host = truth["host"]
    with report_of(browser, job) as found:
        tops = browser("['findings', 'fleet', 'steps', 'timeline'].map((id) => byId(id).offsetTop)")
        assert tops == sorted(tops) and browser.text(".finding .chip") == "late_host"
        assert len(browser.texts("#fleet .cell")) == 12 * 4 and browser("byId('measure').value") == "Start of a step"
        assert darkest(browser, "#fleet").startswith(host) and browser.texts("#fleet th.marked") == [host]
        assert len(browser.texts("#step-bars > div")) == len(found["steps"]) > 10
        assert browser.text("#step-keys .key").startswith(host)

        browser.point_at("#step-bars span")
        assert re.fullmatch(rf"Step \d+ took .*\. {host} \S+ started late, by .*", browser.text("#step-pointed"))
        browser.click("#step-bars span")
        step = found["steps"][browser("timeline.step.id")]
        start, end = (time + found["start_ns"] for time in map(int, view(browser)))
        assert start < step["start_ns"] < step["end_ns"] < end
        assert [label.startswith(host) for label in browser.texts("#charts h3")] == [True, False]

        browser.choose("#measure", "Errors")
        assert browser.text("#fleet .pointed") == "No port stands out."
        browser.focus("#fleet .cell[tabindex='0']")
        browser.press("ArrowDown", "ArrowRight", "Enter")
        assert browser.texts("#charts h3") == [browser("report.ports[5].label")]


def test_traffic_without_a_period_has_no_steps_and_one_port_no_heat_map(browser, tmp_path):
    with report_of(browser, write_samples(tmp_path / "a.csv", 500, incasts(500))):
        assert browser("[byId('steps').hidden, byId('fleet').hidden]") == [True, True]


def check_fleet_page(browser, *inputs):
    with report_of(browser, *inputs):
        size = (inputs[0].parent / "report.html").stat().st_size
        assert len(browser.texts("#fleet .cell")) == 2048
        browser.click(".finding h3")
        assert browser("document.querySelector('.averaged').hidden")
        browser.call("HeapProfiler.collectGarbage")
        heap = browser.call("Runtime.getHeapUsage")["usedSize"]
        print(f"page: {size:,} bytes; heap: {heap:,} bytes")
        assert size < 10e6 and heap < 60e6
        assert browser("document.querySelectorAll('*').length") < 12_000


def test_a_job_on_2048_ports_is_a_small_and_light_page(browser, tmp_path):
    job, truth = training(tmp_path / "job", "--hosts", "256", "--rails", "8", "--fault", "slow_sender",
                          "--duration", "160ms", "--period", "200us")
    check_fleet_page(browser, job)
    assert darkest(browser, "#fleet").startswith(truth["host"])


@pytest.mark.long
def test_so_is_one_with_a_finding_and_many_episodes_on_each_of_2048_ports(browser, tmp_path):
    def sample(i):
        return (0.97 - i % 5 / 300, 10 + i % 7) if 40 <= i % 100 < 50 else (0.3 + i * 7919 % 101 / 500, 0)

    (tmp_path / "job").mkdir()
    for host in range(256):
        write_samples(tmp_path / f"job/{host}.csv", 1500, lambda i: sample(i + host),
                      [(f"gpu{host:03}", f"mlx5_{rail}") for rail in range(8)])
    check_fleet_page(browser, tmp_path / "job")


@pytest.mark.parametrize("width", [400, 1280])
def test_a_comparisons_page_has_the_texts_figures_and_points_at_the_port_that_changed(browser, tmp_path, width):
    before, _ = training(tmp_path / "before", "--hosts", "8")
    after, truth = training(tmp_path / "<img src=x>", "--hosts", "8", "--fault", "slow_sender")
    page = tmp_path / "change.html"
    found = json.loads(rdmascope("compare", before, after, "--html", page, "--json", "--fail-if", "step_time>+1%",
                                 status=3).stdout)
    browser.open(page, width=width)
    assert browser.text("#verdict") == found["headline"] and browser.text("#simulated") == "Simulated data"
    assert browser.text(".metric.worse b") == f"+{found['metrics']['step_time']['change']:.0%}"
    assert browser.text("#limits").startswith("Failed") and "<img src=x>" in browser.text("#sides")
    assert browser.text("#changed-findings .chip") == "slow_sender"
    assert len(browser.texts(".strip i")) == found["before"]["steps"] + found["after"]["steps"]
    assert darkest(browser, "#changes").startswith(truth["host"])
    assert browser.text("#ports td").startswith(truth["host"])
    assert browser("document.documentElement.scrollWidth") <= width
    assert (browser.errors, browser.requests) == ([], [page.as_uri()])
