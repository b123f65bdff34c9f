// The tables. A column has a title, a `value` to sort by, and a `show` that draws the value or the row.

function renderTable(section, columns, rows, { first = 10, onclick, order = null }) {
  const sorted = [...rows];
  if (order) {
    const { column, sign } = order;
    const compare = (a, b) => (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    // What was not measured comes last either way.
    sorted.sort((a, b) => {
      const [x, y] = [column.value(a), column.value(b)];
      return (x == null) - (y == null) || (x == null ? 0 : sign * compare(x, y));
    });
  }
  const heading = (column) => {
    const sign = order?.column === column ? -order.sign : column.text ? 1 : -1;
    const sort = () => renderTable(section, columns, rows, { first, onclick, order: { column, sign } });
    const cell = el(column.text ? "th.text" : "th", { title: column.help ?? "" },
                    el("button", { onclick: sort }, column.title));
    if (order?.column === column) cell.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    return cell;
  };
  const line = (row) => {
    const onkeydown = (event) => event.key === "Enter" && onclick(row);
    return el("tr", { tabIndex: 0, onclick: () => onclick(row), onkeydown }, columns.map((column) =>
      el(column.text ? "td.text" : "td", {}, (column.show ?? String)(column.value(row), row))));
  };
  const body = el("tbody");
  section.querySelector(".table")?.remove();
  section.append(el("div.table", {}, el("table", {}, el("thead", {}, el("tr", {}, columns.map(heading))), body),
                    showSome(body, sorted, first, line)));
}

const portColumn = (portOf) => ({ title: "Port", text: true, value: (row) => portLabel(portOf(row)) });
const itself = (port) => port;

function renderRanking() {
  const most = report.ranking.reduce((lost, port) => Math.max(lost, port.lost ?? 0), 1);
  const bar = (lost) => {
    const node = el("span.bar");
    node.style.width = `${(120 * (lost ?? 0)) / most}px`;
    return [duration(lost), el("span.track", {}, node)];
  };
  const causes = (port) => [...groupBy(port.episodes, (episode) => episode.cause)]
    .sort(([, a], [, b]) => b.length - a.length).map(([cause]) => cause);
  byId("ranking").hidden = report.ranking.length === 0;
  renderTable(byId("ranking"), [
    portColumn(itself),
    { title: "Time lost", value: (port) => port.lost, show: bar,
      help: "How much sooner its bytes would have moved at the rate before each episode, idle time left out" },
    { title: "In episodes", value: (port) => port.congested, show: duration },
    { title: "Episodes", value: (port) => port.episodeCount, show: amount },
    { title: "Causes", text: true, value: (port) => causes(port).join(),
      show: (_, port) => causes(port).map(causeChip) },
  ], report.ranking, { onclick: (port) => timeline.showPort(port) });
}

function renderTraffic() {
  const rows = portsByRank.flatMap((port) => [["received", port.rx], ["sent", port.tx]]
    .filter(([, traffic]) => traffic).map(([direction, traffic]) => ({ port, direction, ...traffic })));
  const rate = (title, key, help) => ({ title, help, value: (row) => row[key], show: bitRate });
  const lengths = (title, key, help) => ({
    title, help, value: (row) => row[key]?.p50,
    show: (median, row) => (median == null ? DASH : `${duration(median)} / ${duration(row[key].longest)}`),
  });
  byId("traffic").hidden = rows.length === 0;
  renderTable(byId("traffic"), [
    portColumn((row) => row.port),
    { title: "Direction", text: true, value: (row) => row.direction },
    { title: "Data", value: (row) => row.bytes, show: bytes },
    rate("Mean", "mean"),
    rate("Median", "p50", "Exceeded half of the time"),
    rate("p99", "p99", "Exceeded 1% of the time"),
    rate("Peak", "peak", "The highest sample"),
    rate("Peak at 1\u00a0s", "peak1s", "The peak that one-second averages would have shown; the mean, under a second"),
    { title: "Bursts", value: (row) => row.bursts?.count, show: amount,
      help: "Stretches at half the line rate or more" },
    lengths("Burst median / longest", "bursts"),
    lengths("Gap median / longest", "gaps"),
  ], rows, { onclick: (row) => timeline.showPort(row.port) });
}

function renderCongestion() {
  const ALWAYS = ["ecn_marked_rx", "cnp_sent", "cnp_handled", "pause_rx_duration"];
  const total = (signal) => (port) => port.totals[signal.index];
  const shown = Object.values(signals).filter((signal) => !/^[rt]x_(bytes|packets)$/.test(signal.name) &&
    (ALWAYS.includes(signal.name) || report.ports.some(total(signal))));
  renderTable(byId("congestion"), [
    portColumn(itself),
    { title: "Line rate", value: (port) => port.rate || null, show: bitRate },
    ...shown.map((signal) => ({
      title: capitalised(signal.words), help: signal.name, value: total(signal),
      show: (value) => signalTotal(signal, value),
    })),
    { title: "CNPs sent per GB", value: (port) => port.cnpSentPerGb, show: si(""), help: "For each gigabyte received" },
    { title: "CNPs handled per GB", value: (port) => port.cnpHandledPerGb, show: si(""),
      help: "For each gigabyte sent" },
  ], portsByRank, { onclick: (port) => timeline.showPort(port) });
}

function renderEpisodes() {
  const [cause, port] = [byId("cause-filter").value, byId("port-filter").value];
  const rows = report.episodes.filter((one) =>
    (!cause || one.cause === cause) && (!port || one.port.id === Number(port)));
  byId("episodes").hidden = report.episodes.length === 0;
  renderTable(byId("episodes"), [
    { title: `Began, ${clock.zone()}`, text: true, value: (one) => one.start, show: (start) => clock.brief(start) },
    portColumn((one) => one.port),
    { title: "Cause", text: true, value: (one) => one.cause, show: causeChip },
    { title: "Lasted", value: (one) => one.length, show: (_, one) => episodeLength(one) },
    { title: "Fall in rate", value: (one) => one.dip, show: percent },
    { title: "Recovery", value: (one) => one.recovery, show: duration },
    { title: "Time lost", value: (one) => one.lost, show: duration },
  ], rows, { first: 20, onclick: (one) => timeline.showEpisode(one) });
}

function startEpisodeFilters() {
  const causes = [...groupBy(report.episodes, (episode) => episode.cause)];
  byId("cause-filter").append(new Option("Every cause", ""),
    ...causes.map(([cause, episodes]) => new Option(`${cause} (${amount(episodes.length)})`, cause)));
  byId("port-filter").append(new Option("Every port", ""),
    ...report.ranking.map((port) => new Option(portLabel(port), port.id)));
  byId("cause-filter").onchange = byId("port-filter").onchange = renderEpisodes;
}
