"""A real Prometheus scrapes two engines, and answers for the fleet, the dashboard and the alert rules."""
import json
import re
from contextlib import ExitStack

import pytest

from support.product import ROOT, engine, wait_for
from support.prometheus import exporter, prometheus, promtool
from support.sysfs_tree import SysfsTree

pytestmark = pytest.mark.xdist_group("prometheus")
FOLDER = ROOT / "apps/serve"
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())
# Neither host has these, which the emulated ConnectX serves in tests/lab/guest/test_check.py.
FROM_FIRMWARE = re.compile("rdmascope_(fec_|bit_error_ratio|pcie_stall_ratio)")
VARIABLES = {"$instance": ".*", "$device": ".*", "$top": "10", "$__rate_interval": "1m", "$__range": "1h"}


class Fleet:
    """One host plays the demo's incast. The other has a quiet ConnectX with a VF, on half its PCIe lanes."""

    def __init__(self, directories, stack):
        tree = SysfsTree(directories.mktemp("sys"))
        self.device = tree.add_rail(0, {"port_rcv_data": 1000})
        self.device.change({"device/current_link_width": 8})
        tree.add_virtual_function("vf0", self.device, "0000:10:01.0").file("symbol_error").unlink()
        self.exporters = []
        for options in ["--demo", "--period", "200us"], ["--sysfs-root", tree]:
            directory = directories.mktemp("host")
            ring = stack.enter_context(engine(directory, *options)).ring
            self.exporters.append(stack.enter_context(exporter(directory, "--ring", ring)))
        self.api = stack.enter_context(prometheus(directories.mktemp("server"), self.exporters, FOLDER / "alerts.yml"))

    def query(self, expression):
        """Its first answer with a number in it."""

        def answer():
            result = self.api("query", query=expression)["result"]
            return [(each["metric"], float(each["value"][1])) for each in result if each["value"][1] != "NaN"]

        return wait_for(answer, f"an answer to {expression}")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with ExitStack() as stack:
        yield Fleet(tmp_path_factory, stack)


def filled_in(expression):
    return re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], expression)


def test_one_query_finds_the_congested_port_of_the_fleet(fleet):
    fleet.query("sum(rdmascope_engine_up) == 2")
    ((worst, _),) = fleet.query('topk(1, increase(rdmascope_episodes_total{cause="incast"}[5m]) > 0)'
                                " * on (instance, device, port) group_left (simulated) rdmascope_port_info")
    assert (worst["instance"], worst["simulated"]) == ("{}:{}".format(*fleet.exporters[0].address), "true")
    assert fleet.query('sum(rdmascope_episodes_total{device="mlx5_0"})') == [({}, 0)]
    fleet.query("count(count by (instance) (rdmascope_rx_bytes_total)) == 2")
    assert fleet.query('sum(node_infiniband_port_data_received_bytes_total{device="mlx5_0"})') == [({}, 4000)]


def test_the_peak_shows_what_the_mean_hides(fleet):
    fleet.query('rdmascope_peak_events_per_second{signal="cnp_sent"} > ignoring (signal)'
                " 2 * (rate(rdmascope_cnp_sent_total[5s]) > 0)")
    assert fleet.query("max(rdmascope_peak_bytes_per_second / ignoring (direction) group_left"
                       " rdmascope_line_rate_bytes_per_second) > 0.5")[0][1] < 1.1


def test_every_query_of_the_dashboard_has_an_answer(fleet):
    expressions = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    assert len(expressions) > 20
    for expression in expressions:
        fleet.query(filled_in(expression) + " or vector(0)" * bool(FROM_FIRMWARE.search(expression)))
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert len(fleet.api(f"label/{label}/values", **{"match[]": filled_in(series)})) >= 2


def test_every_query_of_the_manual_has_an_answer(fleet):
    expressions = re.findall(r"\? \| `(.*)` \|", (ROOT / "doc/prometheus.md").read_text())
    assert expressions
    for expression in expressions:
        fleet.query(expression)


def test_promtool_finds_no_fault_with_a_busy_page(fleet):
    page = fleet.exporters[0].scrape(lambda page: any(count for _, count in page.all("rdmascope_episodes_total")))
    checked = promtool("check", "metrics", input=page.text)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_each_alert_fires_when_it_should_and_only_then():
    result = promtool("test", "rules", FOLDER / "alerts_test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    alerts = set(re.findall(r"alert: (\w+)", (FOLDER / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", (FOLDER / "alerts_test.yml").read_text()))


def test_the_alerts_run_on_metrics_that_exist(fleet):
    def evaluated():
        rules = [rule for group in fleet.api("rules")["groups"] for rule in group["rules"]]
        return all(rule["health"] != "unknown" for rule in rules) and rules

    rules = wait_for(evaluated, "every rule to be evaluated")
    assert {rule["health"] for rule in rules} == {"ok"}
    unseen = {name for rule in rules for name in re.findall(r"rdmascope_\w+", rule["query"])}

    def all_seen():
        for each in fleet.exporters:
            unseen.difference_update(each.scrape().types)
        return not unseen

    wait_for(all_seen, f"{unseen} to be served")
