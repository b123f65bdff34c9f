// The page of `compare`, from what apps/compare/page.cpp wrote.

const comparison = JSON.parse(byId("data").textContent);
const SIDES = [["Before", comparison.before], ["After", comparison.after]];

/** The text's figures, with the page's signs. */
const typeset = (text) => (text === "-" ? DASH : text.replace(/^-/, "\u2212").replace(/(\d) us\b/g, "$1 \u00b5s"));
const isNotable = (change) => change?.verdict === "worse" || change?.verdict === "better";

for (const port of comparison.ports) {
  port.changes = port.changes.map((cells) => {
    if (!cells) return null;
    const [before, after, difference, ...words] = cells;
    const [beforeText, afterText, text] = words.slice(0, 3).map(typeset);
    return { before, after, difference, beforeText, afterText, text, verdict: words[3] };
  });
}

function renderHeader() {
  document.title = `${comparison.headline}${comparison.simulated ? " (simulated)" : ""} \u00b7 rdmascope`;
  byId("verdict").textContent = typeset(comparison.headline);
  byId("simulated").hidden = !comparison.simulated;
  byId("sides").append(...SIDES.flatMap(([name, { path, scope }]) =>
    [el("dt", {}, name), el("dd", {}, path, el("span.quiet", {}, ` \u00b7 ${typeset(scope)}`))]));
  byId("limits").append(...comparison.limits.map(({ passed, words }) =>
    el("p", {}, el(passed ? "b.better" : "b.worse", {}, passed ? "Passed " : "Failed "), `${typeset(words)}.`)));
}

function renderMetrics() {
  byId("metrics").append(...comparison.metrics.map(({ name, title, before, after, change, verdict, words }) =>
    el(`div.metric.${verdict}`, { title: name }, el("span", {}, title),
       el("b", {}, change === "0" ? "Same" : typeset(change)),
       (before !== "-" || after !== "-") && el("span", {}, `${typeset(before)} \u2192 ${typeset(after)}`),
       el("span.quiet", {}, capitalised(typeset(words))))));
}

function renderChangedFindings() {
  const { findings, omitted, lasting } = comparison;
  const cards = el("div");
  const changedCard = (finding) => {
    const gone = finding.status === "gone";
    const status = el(gone ? "b.better" : "b.worse", {}, capitalised(finding.status));
    return card(finding.kind, finding.subject, finding.headline, [status, severityBadge(finding.severity)],
                !gone && [sentences(finding.evidence), adviceOf(finding)]);
  };
  const notes = [
    findings.length === 0 && "None appeared or went.",
    omitted > 0 && `Only --json has the ${plural(omitted, "other change")}.`,
    lasting > 0 && `Both sides have ${plural(lasting, findings.length > 0 ? "other finding" : "finding")}.`,
  ];
  byId("changed-findings").append(cards, showSome(cards, findings, 3, changedCard),
                                  el("p.quiet", {}, notes.filter(Boolean).join(" ")));
}

function renderSettings() {
  if (comparison.settings.length === 0) return byId("settings").append(el("p.quiet", {}, comparison.noSettings));
  const column = (title, value) => ({ title, value, text: true });
  return new Table(byId("settings"), [
    column("Setting", (one) => capitalised(one.name.replace(/^the /, ""))), column("Before", (one) => one.before),
    column("After", (one) => one.after), column("On", (one) => one.ports),
  ]).show(comparison.settings);
}

/** Both sides' steps on one axis, so that the eye can judge the difference against the spread. */
function renderSpread() {
  const MOST_DOTS = 400;
  const all = SIDES.flatMap(([, { steps }]) => steps).sort((a, b) => a - b);
  byId("spread").hidden = SIDES.some(([, { steps }]) => steps.length === 0);
  if (byId("spread").hidden) return;
  const margin = Math.max(0.08 * (all.at(-1) - all[0]), 0.02 * all[0]);
  const [from, to] = [Math.max(0, all[0] - margin), all.at(-1) + margin];
  const at = (node, value) => Object.assign(node.style, { left: `${(100 * (value - from)) / (to - from)}%` }) && node;
  for (const [name, side] of SIDES) {
    const sorted = [...side.steps].sort((a, b) => a - b);
    const every = Math.ceil(sorted.length / MOST_DOTS);
    const dots = sorted.filter((_, i) => i % every === 0 || i === sorted.length - 1).map((value, i) => {
      const dot = at(el("i", { title: seconds(value) }), value);
      dot.style.top = `${20 + 60 * ((i * 0.618) % 1)}%`;
      return dot;
    });
    byId("strips").append(el("span", {}, el("b", {}, name), ` ${seconds(side.median)}`),
                          el(`div.strip.${name.toLowerCase()}`, {}, dots, at(el("u"), side.median)));
  }
  byId("strips").append(el("div.ends", {}, [from, (from + to) / 2, to].map((value) => el("span", {}, seconds(value)))));
}

/** The metrics that some port has on both sides, each with its index. */
const portMetrics = comparison.metrics.map((metric, index) => ({ ...metric, index }))
  .filter(({ ofPorts, index }) => ofPorts && comparison.ports.some((port) => port.changes[index]));

/** Differences against the largest that is worth a look. A slight one stays pale, whatever the others are. */
function measureOfChange({ title, index }) {
  const changeOf = (port) => port.changes[index];
  const largest = highest(comparison.ports.map(changeOf).filter(isNotable), (change) => Math.abs(change.difference));
  const heat = (port) => {
    const change = changeOf(port);
    if (!isNotable(change)) return change ? 0 : null;
    return (change.verdict === "worse" ? 1 : -1) * Math.max(0.15, Math.abs(change.difference) / largest);
  };
  const text = (port) => {
    const change = changeOf(port);
    return change ? `${change.beforeText} \u2192 ${change.afterText} (${change.text})` : "not measured on both sides";
  };
  const brief = (port) => changeOf(port).text;
  return { title, index, heat, text, brief,
           help: "The darker, the larger the difference", ends: [[-1, "better"], [1, "worse"]] };
}

function renderPorts() {
  const measures = portMetrics.map(measureOfChange);
  const { ports, rails, findings } = comparison;
  byId("changes").hidden = measures.length === 0 || ports.length < 2;
  byId("ports").hidden = measures.length === 0;
  if (measures.length === 0) return;
  // The measure that shows a new finding; otherwise the first in which some port got worse.
  const marked = ports.filter(({ mark }) => mark);
  const worsened = (some) => measures.find(({ heat }) => some.some((port) => heat(port) > 0));
  const named = { late_host: "start_lag", loss: "errors", link_errors: "errors" }[findings[0]?.kind];
  const first = measures[portMetrics.findIndex(({ name }) => name === named)] ?? worsened(marked) ?? worsened(ports) ??
    measures.find(({ heat }) => ports.some(heat)) ?? measures[0];
  if (ports.length > 1) new HeatMap(byId("changes"), { ports, rails, measures, first });

  const cell = (change) => (!change ? DASH : el(isNotable(change) ? `span.${change.verdict}` : "span.quiet",
    { title: change.text }, `${change.beforeText} \u2192 ${change.afterText}`));
  const score = new Map(ports.map((port) => [port, sum(measures, ({ heat, title }) =>
    Math.abs(heat(port)) * (title === first.title ? measures.length : 1))]));
  new Table(byId("ports"), [
    { title: "Port", text: true, value: (port) => port.label },
    ...measures.map(({ title, index }) => ({
      title, value: (port) => port.changes[index]?.difference, show: (_, port) => cell(port.changes[index]),
      help: "Sorts by the difference",
    })),
  ]).show([...ports].sort((a, b) => score.get(b) - score.get(a)));
}

byId("report").hidden = false;
renderCaveats(comparison.caveats);
for (const render of [renderHeader, renderMetrics, renderChangedFindings, renderSettings, renderSpread, renderPorts]) {
  render();
}
