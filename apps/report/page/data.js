// The analysis, as page_data.cpp wrote it. Times are nanoseconds since `origin`, which is a BigInt of Unix time.

const report = JSON.parse(document.getElementById("data").textContent);
const origin = BigInt(report.startNs);
const hosts = new Set(report.ports.map((port) => port.host));
const signals = Object.fromEntries(report.signals.map((signal, index) => [signal.name, { ...signal, index }]));

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function decodePoints(numbers) {
  const points = [];
  for (let i = 0, end = 0, length = 0; i < numbers.length; i += 4) {
    const [gap, newLength, mean, peak] = numbers.slice(i, i + 4);
    const start = end + gap;
    length = newLength || length;
    end = start + length;
    points.push({ start, end, mean, peak: peak === 0 ? mean : peak });
  }
  return points;
}

report.ports.forEach((port, id) => {
  Object.assign(port, { id, label: `${port.host} ${port.name}`.trim(), episodes: [], plots: {} });
});
report.ranking = report.ranking.map((id) => report.ports[id]);
for (const plot of report.plots) report.ports[plot.port].plots[report.signals[plot.signal].name] = plot.points;

report.episodes.forEach((episode, id) => {
  const start = Number(BigInt(episode.startNs) - origin);
  Object.assign(episode, {
    id,
    start,
    end: start + episode.length,
    port: report.ports[episode.port],
    headline: report.phrases[episode.headline],
    evidence: episode.evidence.map((index) => report.phrases[index]),
    advice: report.phrases[episode.advice],
    senders: [],
    receivers: [],
  });
  episode.port.episodes.push(episode);
});
for (const link of report.links) {
  const receiver = report.episodes[link.receiver];
  receiver.senders = link.senders.map((index) => report.episodes[index]);
  receiver.firm = link.firm;
  for (const sender of receiver.senders) sender.receivers.push(receiver);
}

/** `worst` is undefined for a finding that came in no episode. */
const findings = report.findings.map((finding) => {
  const episodes = finding.episodes.map((index) => report.episodes[index]);
  return { ...finding, episodes, worst: episodes[0], ports: finding.ports.map((id) => report.ports[id]) };
});

/** Those with episodes first, the worst leading. */
const portsByRank = [...new Set([...report.ranking, ...report.ports])];
