// The tables of ports and of episodes.

const portColumn = (portOf) => ({ title: "Port", text: true, value: (row) => portOf(row).label });

function renderTable(section, columns, rows, portOf) {
  section.hidden = rows.length === 0;
  new Table(section, columns, { onpick: (row) => timeline.showPort(portOf(row)) }).show(rows);
}

function renderRanking() {
  const causes = (port) => [...groupBy(port.episodes, (episode) => episode.cause)]
    .sort(([, a], [, b]) => b.length - a.length).map(([cause]) => cause);
  renderTable(byId("ranking"), [
    portColumn(itself),
    { title: "Time lost", value: (port) => port.lost,
      show: withBar(duration, highest(report.ranking, (port) => port.lost)),
      help: "How much sooner its bytes would have moved at the rate before each episode, idle time left out" },
    { title: "In episodes", value: (port) => port.congested, show: duration },
    { title: "Episodes", value: (port) => port.episodeCount, show: amount },
    { title: "Causes", text: true, value: (port) => causes(port).join(),
      show: (_, port) => causes(port).map(causeChip) },
  ], report.ranking, itself);
}

function renderTraffic() {
  const rows = portsByRank.flatMap((port) => [["received", port.rx], ["sent", port.tx]]
    .filter(([, traffic]) => traffic).map(([direction, traffic]) => ({ port, direction, ...traffic })));
  const rate = (title, key, help) => ({ title, help, value: (row) => row[key], show: bitRate });
  const lengths = (title, key, help) => ({
    title, help, value: (row) => row[key]?.p50,
    show: (median, row) => (median == null ? DASH : `${duration(median)} / ${duration(row[key].longest)}`),
  });
  renderTable(byId("traffic"), [
    portColumn((row) => row.port),
    { title: "Direction", text: true, value: (row) => row.direction },
    { title: "Data", value: (row) => row.bytes, show: bytes },
    rate("Mean", "mean"),
    rate("While busy", "busy", "The rate at which the average byte travelled"),
    rate("Median", "p50", "Exceeded half of the time"),
    rate("p99", "p99", "Exceeded 1% of the time"),
    rate("Peak", "peak", "The highest sample"),
    rate("Peak at 1\u00a0s", "peak1s", "The peak that one-second averages would have shown; the mean, under a second"),
    { title: "Bursts", value: (row) => row.bursts?.count, show: amount,
      help: "Periods at half the line rate or more" },
    lengths("Burst median / longest", "bursts"),
    lengths("Gap median / longest", "gaps"),
  ], rows, (row) => row.port);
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
  ], portsByRank, itself);
}

const FILTERS = [
  { select: byId("cause-filter"), all: "Every cause", key: (episode) => episode.cause, name: itself },
  { select: byId("port-filter"), all: "Every port", key: (episode) => String(episode.port.id),
    name: (id) => report.ports[id].label },
];

const passing = (filters) => report.episodes.filter((episode) =>
  filters.every(({ select, key }) => select.value === "" || select.value === key(episode)));

let episodeTable;

/** The episodes that Previous and Next go through: the table's, once the reader has filtered or sorted it. */
function episodesBeside(episode) {
  if (!episodeTable.order && FILTERS.every(({ select }) => select.value === "")) {
    return { items: episode.port.episodes, words: "on this port" };
  }
  return { items: episodeTable.sorted(episodeTable.rows), words: "in the table" };
}

/** Each choice counts the episodes that it would show, given the other filter. */
function filterEpisodes() {
  for (const filter of FILTERS) {
    const left = passing(FILTERS.filter((other) => other !== filter));
    const groups = groupBy(left, filter.key);
    for (const option of filter.select.options) {
      const count = option.value === "" ? left.length : groups.get(option.value)?.length ?? 0;
      option.text = `${option.value === "" ? filter.all : filter.name(option.value)} (${amount(count)})`;
    }
  }
  episodeTable.show(passing(FILTERS));
  byId("episode-count").textContent = `${amount(episodeTable.rows.length)} of ${amount(report.episodes.length)}` +
    (report.omitted > 0 ? `; ${amount(report.omitted)} lesser ones were only counted` : "");
}

function renderEpisodes() {
  const refilter = () => {
    filterEpisodes();
    timeline.describe();
  };
  const clear = () => {
    for (const { select } of FILTERS) select.value = "";
    refilter();
    FILTERS[0].select.focus();
  };
  byId("episodes").hidden = report.episodes.length === 0;
  episodeTable = new Table(byId("episodes"), [
    { title: "Began", text: true, value: (one) => one.start, show: (start) => clock.brief(start) },
    portColumn((one) => one.port),
    { title: "Cause", text: true, value: (one) => one.cause, show: causeChip },
    { title: "Lasted", value: (one) => one.length, show: (_, one) => episodeLength(one) },
    { title: "Fall in rate", value: (one) => one.dip, show: percent },
    { title: "Recovery", value: (one) => one.recovery, show: duration },
    { title: "Time lost", value: (one) => one.lost, show: duration },
  ], { first: 20, onpick: (one) => timeline.showEpisode(one), onsort: () => timeline.describe(),
       empty: ["No episode has this cause on this port. ", link("Clear the filters", clear)] });
  for (const { select, key, name } of FILTERS) {
    const keys = [...groupBy(report.episodes, key).keys()].sort((a, b) => naturalOrder(name(a), name(b)));
    select.append(...["", ...keys].map((value) => new Option("", value)));
    select.onchange = refilter;
  }
  filterEpisodes();
}
