// The findings, as the text of `analyze` has them, and the card of what the timeline shows.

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
    [i > 0 && ", ", link(first.port.label, () => timeline.showEpisode(first))]);
  return el("p", {}, el("b", {}, introduction), names,
    ports.length > MOST_NAMED && ` and ${amount(ports.length - MOST_NAMED)} more`);
}

function findingCard(finding) {
  const { kind, ports, worst } = finding;
  const everywhere = kind === "background";
  const step = !worst && worstStepOf(ports);
  const show = () =>
    (worst ? timeline.showEpisode(worst) : step ? timeline.showStep(step) : timeline.showPort(ports[0]));
  const repeats = finding.episodes > 1 && el("p.quiet", {},
    `${plural(finding.episodes, "episode")}, ${duration(finding.length)} in all. The worst:`);
  const actions = [severityBadge(finding.severity), link(worst || step ? "Zoom to it" : "Show the port", show)];
  const node = card(kind, everywhere ? plural(ports.length, "port") : ports[0].label, finding.headline, actions,
    worst && !everywhere && [repeats, episodeFigures(worst)], sentences(finding.evidence),
    finding.peers !== "" && el("p", {}, finding.peers), adviceOf(finding));
  node.classList.add("finding");
  // Selecting a sentence to copy it is no click.
  node.onclick = () => void (getSelection().isCollapsed && show());
  return node;
}

/** Previous and Next for `item`, which need not be among `items`. `all` has both, in the same order. */
function pager(item, items, all, words, show) {
  const wanted = new Set(items);
  const at = all.indexOf(item);
  const button = (text, other) => Object.assign(link(text, () => other && show(other), text.toLowerCase()),
                                                { ariaDisabled: !other });
  const place = wanted.has(item) ? `${amount(items.indexOf(item) + 1)} of` : "not one of the";
  return [el("span.quiet", { id: "place" }, `${place} ${amount(items.length)} ${words}`),
          button("Previous", all.findLast((other, i) => i < at && wanted.has(other))),
          button("Next", all.find((other, i) => i > at && wanted.has(other)))];
}

function episodeEvidence(episode) {
  if (!episode.evidence) return el("p", {}, "Only the worst episodes have evidence here; --json has it all.");
  const counts = episode.counts.map(({ signal: index, total, peak, coarse }) => {
    const signal = report.signals[index];
    const rate = signal.unit === "seconds" ? `${percent(peak)} of the time` : perSecond(peak);
    return `${signalTotal(signal, total)} ${signal.words}${peak == null ? "" : `, at most ${rate}`}` +
      (coarse ? " (in the samples around it)" : "");
  });
  return [sentences(episode.evidence), adviceOf(episode), el("p", {}, el("b", {}, "Counted:")), sentences(counts)];
}

/** With its exact figures folded away, unless the reader has opened them. */
function episodeCard(episode, open) {
  const exact = el("p.quiet", {}, `From Unix time ${episode.startNs} ns to ` +
    `${BigInt(episode.startNs) + BigInt(episode.length)} ns, in samples of ${duration(episode.resolution || null)}.`);
  const summary = el("summary", {},
    `${clock.full(episode.start)}, for ${episodeLength(episode)}. Evidence and exact figures`);
  const { items, words } = episodesBeside(episode);
  const actions = pager(episode, items, episodeTable.sorted(report.episodes), words,
                        (other) => timeline.showEpisode(other, { scroll: false }));
  return card(episode.cause, episode.port.label, episode.headline, actions,
    el("details", { open }, summary, episodeEvidence(episode),
       relatedEpisodes(`Held back, ${episode.firm ? "by the counts at both ends" : "by timing alone"}: `,
                       episode.senders),
       relatedEpisodes("Congested at that moment: ", episode.receivers), exact));
}

function stepCard(step) {
  const actions = pager(step, steps, steps, "steps", (other) => timeline.showStep(other, { scroll: false }));
  const heading = el("div.heading", {}, el("h3", {}, stepWords(step)), el("span.actions", {}, actions));
  return coloured(el("article.card", {}, heading), stepColour(step));
}

function verdict() {
  const [info, warnings, critical] = report.severities;
  if (info + warnings + critical === 0) return "Nothing found";
  if (warnings + critical === 0) return `No warning, and ${plural(info, "minor finding")}`;
  return [critical > 0 && plural(critical, "critical finding"), warnings > 0 && plural(warnings, "warning")]
    .filter(Boolean).join(" and ");
}

/** What has a time in it, and so is drawn again for another zone. */
function renderFindings() {
  const episodes = report.episodes.length + report.omitted;
  const scope = [
    report.length > 0 ? `${duration(report.length)} from ${clock.full(0, 3)}` : clock.full(0, 3),
    hosts.size === 1 ? [...hosts][0] : plural(hosts.size, "host"),
    plural(report.ports.length, "port"),
    episodes > 0 && plural(episodes, "episode"),
    report.clockError > 0 && `clocks within ${duration(report.clockError)} of each other`,
  ];
  byId("scope").textContent = scope.filter(Boolean).join(" \u00b7 ");
  const cards = el("div");
  const omitted = sum(report.severities, itself) - findings.length;
  byId("findings").replaceChildren(cards, showSome(cards, findings, 3, findingCard),
    el("p.quiet", { hidden: omitted === 0 }, `Only --json has the ${plural(omitted, "lesser finding")}.`));
}

function renderSummary() {
  const MOST_FILES = 20;
  document.title = `${verdict()}${report.simulated ? " (simulated)" : ""} \u00b7 rdmascope`;
  byId("verdict").textContent = verdict();
  byId("simulated").hidden = !report.simulated;
  byId("simulated").textContent = mixedData ? "Partly simulated data" : "Simulated data";
  byId("files").textContent = `Analysed: ${report.files.slice(0, MOST_FILES).join(", ")}` +
    (report.files.length > MOST_FILES ? ` and ${amount(report.files.length - MOST_FILES)} more` : "");
  const coverage = [["Examined: ", report.examined], ["Not examined, as their counters are missing: ", report.notExamined]];
  byId("coverage").replaceChildren(...coverage.filter(([, text]) => text !== "")
    .map(([lead, text]) => el("p", {}, el("b", {}, lead), `${text}.`)));
  byId("parameters").textContent = `Parameters: ${report.parameters.join(", ")}`;
  renderCaveats(report.caveats);
}
