// The findings, as the text of `analyze` has them, and the card of the episode that the timeline shows.

const figure = (value, label) => el("div.figure", {}, el("b", {}, value), el("span", {}, label));

function episodeFigures(episode) {
  const sendersLost = sum(episode.senders, (sender) => sender.lost ?? 0);
  return el("div.figures", {},
    figure(clock.brief(episode.start), episode.startUnseen ? "already under way" : `began, ${clock.zone()}`),
    figure(episodeLength(episode), episode.brief ? "shorter than a sample" : "lasted"),
    episode.dip > 0 && figure(percent(episode.dip), `fall in ${episode.direction === "rx" ? "receive" : "send"} rate`),
    episode.recovery > 0 && figure(duration(episode.recovery), "to recover"),
    episode.lost > 0 && figure(duration(episode.lost), "time lost"),
    sendersLost > 0 && figure(duration(sendersLost), "lost by the senders held back"));
}

function relatedEpisodes(introduction, episodes) {
  const MOST_NAMED = 8;
  const ports = [...groupBy(episodes, (episode) => episode.port).values()];
  if (ports.length === 0) return null;
  const names = ports.slice(0, MOST_NAMED).flatMap(([first], i) =>
    [i > 0 && ", ", link(portLabel(first.port), () => timeline.showEpisode(first))]);
  return el("p", {}, el("b", {}, introduction), names,
    ports.length > MOST_NAMED && ` and ${amount(ports.length - MOST_NAMED)} more`);
}

const adviceOf = ({ advice }) => el("p", {}, el("b", {}, "What to check: "), advice);

function explanation(episode) {
  return [
    el("ul", {}, episode.evidence.map((sentence) => el("li", {}, sentence))),
    relatedEpisodes(`Held back, ${episode.firm ? "by the counts at both ends" : "by timing alone"}: `, episode.senders),
    relatedEpisodes("Congested at that moment: ", episode.receivers),
    adviceOf(episode),
  ];
}

function card(cause, subject, headline, action, ...body) {
  const heading = el("div.heading", {}, causeChip(cause),
    el("h3", {}, el("span.port", {}, subject), capitalised(headline)), action);
  return coloured(el("article.card", {}, heading, ...body), causeColour(cause));
}

function findingCard(finding) {
  const { kind, ports, episodes, worst, length } = finding;
  const everywhere = kind === "background";
  const show = () => (worst ? timeline.showEpisode(worst) : timeline.showPort(ports[0]));
  const repeats = episodes.length > 1 && el("p.quiet", {},
    `${plural(episodes.length, "episode")}, ${duration(length)} in all. The worst:`);
  const action = el("span.steps", {}, el(`span.severity.${finding.severity}`, {}, finding.severity),
    link(worst ? "Zoom to it" : "Show the port", show));
  const node = card(kind, everywhere ? plural(ports.length, "port") : portLabel(ports[0]), finding.headline, action,
    worst && !everywhere && [repeats, episodeFigures(worst)],
    el("ul", {}, finding.evidence.map((sentence) => el("li", {}, sentence))),
    finding.peers !== "" && el("p", {}, finding.peers), adviceOf(finding));
  node.classList.add("finding");
  // Selecting a sentence to copy it is no click.
  node.onclick = () => getSelection().isCollapsed && show();
  return node;
}

/** The episode that the timeline shows, with its exact figures folded away. */
function episodeCard(episode) {
  const counts = episode.counts.map(({ signal: index, total, peak, coarse }) => {
    const signal = report.signals[index];
    const rate = signal.unit === "seconds" ? `${percent(peak)} of the time` : perSecond(peak);
    return el("li", {}, `${signalTotal(signal, total)} ${signal.words}`, peak != null && `, at most ${rate}`,
      coarse && " (in the samples around it)");
  });
  const exact = el("p.quiet", {}, `From Unix time ${episode.startNs} ns to ` +
    `${BigInt(episode.startNs) + BigInt(episode.length)} ns, in samples of ${duration(episode.resolution)}.`);
  const summary = el("summary", {},
    `${clock.full(episode.start)}, for ${episodeLength(episode)}. Evidence and exact figures`);
  const others = episode.port.episodes;
  const step = (text, by) => {
    const other = others[others.indexOf(episode) + by];
    return other && link(text, () => timeline.showEpisode(other));
  };
  const steps = el("span.steps", {}, step("Previous", -1), step("Next", 1));
  return card(episode.cause, portLabel(episode.port), episode.headline, steps,
    el("details", {}, summary, explanation(episode),
       el("p", {}, el("b", {}, "Counted:")), el("ul", {}, counts), exact));
}

function verdict() {
  if (findings.length === 0) return "No congestion episode was found";
  const total = report.episodes.length + report.omitted;
  if (total === 0) return `${plural(findings.length, "finding")} on ${plural(report.ports.length, "port")}`;
  const some = report.ranking.length < report.ports.length ? `${amount(report.ranking.length)} of ` : "";
  return `${plural(total, "congestion episode")} on ${some}${plural(report.ports.length, "port")}`;
}

function renderFindings() {
  const scope = [
    report.length > 0 ? `${duration(report.length)} from ${clock.full(0, 3)}` : clock.full(0, 3),
    hosts.size === 1 ? [...hosts][0] : plural(hosts.size, "host"),
    report.clockError > 0 && `clocks within ${duration(report.clockError)} of each other`,
  ];
  document.title = `${verdict()}${report.simulated ? " (simulated)" : ""} \u00b7 rdmascope`;
  byId("verdict").textContent = verdict();
  byId("scope").textContent = scope.filter(Boolean).join(" \u00b7 ");
  byId("simulated").hidden = !report.simulated;
  byId("simulated").textContent = mixedData ? "Partly simulated data" : "Simulated data";
  byId("files").textContent = `Analysed: ${report.files.join(", ")}`;

  const causes = [...groupBy(report.episodes, (episode) => episode.cause)].sort(([, a], [, b]) => b.length - a.length);
  byId("tally").hidden = findings.length < 2;
  byId("tally").replaceChildren(...causes.map(([cause, episodes]) =>
    coloured(el("span.key.block", {}, `${amount(episodes.length)} ${cause}`), causeColour(cause))));

  const cards = el("div");
  byId("findings").replaceChildren(cards, showSome(cards, findings, 3, findingCard));

  const coverage = [["Examined: ", report.examined], ["Not examined, for want of counters: ", report.notExamined]];
  byId("coverage").replaceChildren(...coverage.filter(([, text]) => text !== "")
    .map(([lead, text]) => el("p", {}, el("b", {}, lead), `${text}.`)));
  byId("parameters").textContent = `Parameters: ${report.parameters.join(", ")}`;

  byId("caveats").hidden = report.caveats.length === 0;
  const list = el("ul");
  byId("caveats").querySelectorAll("ul, button").forEach((node) => node.remove());
  byId("caveats").append(list, showSome(list, report.caveats, 4, (sentence) => el("li", {}, sentence)));
}
