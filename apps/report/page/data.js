// The analysis, as page_data.cpp wrote it. Times are nanoseconds since `origin`, which is a BigInt of Unix time.

const report = JSON.parse(document.getElementById("data").textContent);
const origin = BigInt(report.startNs);
const hosts = new Set(report.ports.map((port) => port.host));
const signals = Object.fromEntries(report.signals.map((signal, index) => [signal.name, { ...signal, index }]));

/** As plot_data.cpp describes. Only the plots that are shown are decoded. */
function decodePoints({ scale, tick, text }) {
  let [end, length] = [0, 0];
  return text.split(" ").map((point) => {
    const [mean, peak = "", newLength = "", gap = 0] = point.split(",");
    const start = end + gap * tick;
    if (newLength !== "") length = newLength * tick;
    end = start + length;
    return { start, end, mean: mean * scale, peak: peak === "?" ? null : (peak || mean) * scale, averaged: peak > 0 };
  });
}

/** Simulated ports are told apart where they stand beside real ones. The masthead covers the rest. */
const mixedData = report.simulated && report.ports.some((port) => !port.simulated);

report.ports.forEach((port, id) => {
  const label = `${port.host} ${port.name}${mixedData && port.simulated ? " (simulated)" : ""}`.trim();
  Object.assign(port, { id, label, episodes: [], plots: {} });
});
for (const port of report.ports) port.peer = report.ports[report.rails[port.rail]?.typical];
report.ranking = report.ranking.map((id) => report.ports[id]);
for (const [port, signal, scale, tick, text] of report.plots) {
  report.ports[port].plots[report.signals[signal].name] = { scale, tick, text };
}

/** Only the worst have `evidence`, `advice` and `counts`. */
report.episodes = report.episodes.map((row, id) => {
  const [port, offset, length, resolution, cause, headline, flags, dip, recovery, lost, more] = row;
  const episode = {
    id, length, resolution, dip, recovery, lost,
    port: report.ports[port],
    startNs: String(origin + BigInt(offset)),
    start: Number(offset),
    end: Number(offset) + length,
    cause: report.phrases[cause],
    headline: report.phrases[headline],
    direction: flags & 1 ? "tx" : "rx",
    brief: Boolean(flags & 2),
    startUnseen: Boolean(flags & 4),
    ongoing: Boolean(flags & 8),
    evidence: more?.evidence.map((index) => report.phrases[index]),
    advice: report.phrases[more?.advice],
    counts: more?.counts,
    senders: [],
    receivers: [],
  };
  episode.port.episodes.push(episode);
  return episode;
});
for (const link of report.links) {
  const receiver = report.episodes[link.receiver];
  receiver.senders = link.senders.map((index) => report.episodes[index]);
  receiver.firm = link.firm;
  for (const sender of receiver.senders) sender.receivers.push(receiver);
}

/** `port` was furthest behind, if ports were compared. It is a `straggler` only if its delay is beyond doubt. */
const steps = report.steps.map(([start, length, port, lag, delay, standsOut, clocks], id) => ({
  id, start, length, lag, delay, clocks,
  end: start + length,
  port: report.ports[port],
  straggler: standsOut && clocks !== "within" ? report.ports[port] : undefined,
}));

/** `worst` is undefined for a finding that came in no episode. */
const findings = report.findings.map((finding) => ({
  ...finding,
  worst: report.episodes[finding.worst],
  ports: finding.ports.map((id) => report.ports[id]),
  advice: report.phrases[finding.advice],
}));

/** Those that findings name come first, then those with episodes. */
const portsByRank = [...new Set([...findings.map(({ ports }) => ports[0]), ...report.ranking, ...report.ports])];
