// A periodic job's steps: a bar for each, whose top is the delay of its straggler.

const STRAGGLER_COLOURS = ["#c2410c", "#7c3aed", "#0e7490", "#be185d", "#4d7c0f"];
const OTHER_STRAGGLERS = "#57606a";
const STEP_COLOUR = "#b6c8e2";

const stragglerName = (port) => port.host || port.name;

/** [name, its steps], the most delay first. */
const stragglers = [...groupBy(steps.filter((step) => step.straggler), (step) => stragglerName(step.straggler))]
  .sort(([, a], [, b]) => sum(b, (step) => step.delay) - sum(a, (step) => step.delay));

function stepColour(step) {
  if (!step.straggler) return STEP_COLOUR;
  const named = stragglers.slice(0, STRAGGLER_COLOURS.length).map(([name]) => name);
  return STRAGGLER_COLOURS[named.indexOf(stragglerName(step.straggler))] ?? OTHER_STRAGGLERS;
}

const lagWords = (step) => (step.lag === "late" ? "started late" : "sent slowly");

function doubtWords(step) {
  if (!step.port) return null;
  if (step.clocks === "within") return "within the clocks' error";
  if (!step.straggler) return "within the peers' spread";
  return step.clocks === "unknown" ? "real, if the clocks agree" : "real";
}

function stepWords(step) {
  const took = `Step ${amount(step.id + 1)} took ${duration(step.length)}.`;
  if (!step.port) return took;
  if (step.straggler) return `${took} ${step.port.label} ${lagWords(step)}, by ${duration(step.delay)}.`;
  return `${took} No straggler: the last port's ${duration(step.delay)} is ${doubtWords(step)}.`;
}

/** The step in which one of `ports` held the job up most; undefined if there is none. */
function worstStepOf(ports) {
  const named = new Set(ports);
  return steps.filter((step) => named.has(step.straggler)).sort((a, b) => b.delay - a.delay)[0];
}

function drawStepBars() {
  const bars = byId("step-bars");
  const each = Math.ceil(steps.length / Math.max(1, Math.floor(bars.clientWidth / 4)));
  const longest = highest(steps, (step) => step.length);
  const height = (node, share) => Object.assign(node.style, { height: `${100 * Math.min(1, share)}%` }) && node;
  const hint = `A bar is ${each === 1 ? "a step" : `the longest of ${each} steps`}, and its coloured top the delay ` +
    "of its straggler. Click one to plot it.";
  const nodes = [];
  for (let i = 0; i < steps.length; i += each) {
    const step = steps.slice(i, i + each).reduce((a, b) => (b.length > a.length ? b : a));
    const delay = step.straggler && height(coloured(el("span"), stepColour(step)), step.delay / step.length);
    const onpointerenter = () => (byId("step-pointed").textContent = stepWords(step));
    nodes.push(el("div", { onclick: () => timeline.showStep(step), onpointerenter },
                  height(el("div", {}, delay), step.length / longest)));
  }
  bars.replaceChildren(...nodes);
  bars.style.gap = bars.clientWidth > 16 * nodes.length ? "4px" : "";
  bars.onpointerleave = () => (byId("step-pointed").textContent = hint);
  bars.onpointerleave();
  byId("step-scale").replaceChildren(el("span", {}, duration(longest)), el("span", {}, "0"));
  byId("step-axis").replaceChildren(...[steps[0], steps.at(-1)].map((step) =>
    el("span", {}, `Step ${amount(step.id + 1)}, ${clock.time(step.start, 3)}`)));
}

let stepTable;

function renderSteps() {
  byId("steps").hidden = steps.length === 0;
  if (steps.length === 0) return;
  const held = sum(stragglers, ([, own]) => own.length);
  byId("step-figures").append(
    figure(amount(steps.length), report.sampledSteps ? "steps, from all over the recording" : "steps"),
    figure(duration(report.stepTime), "step time, median"),
    figure(duration(report.stepPeriod || null), "period, median"),
    figure(report.comparison ? DASH : amount(held), report.comparison ?? "with a straggler"));
  const keys = stragglers.slice(0, STRAGGLER_COLOURS.length).map(([name, own]) =>
    coloured(el("span.key.block", {}, name, el("span.quiet", {}, ` ${plural(own.length, "step")}`)),
             stepColour(own[0])));
  const others = stragglers.length - keys.length;
  if (others > 0) keys.push(coloured(el("span.key.block", {}, plural(others, "other")), OTHER_STRAGGLERS));
  byId("step-keys").append(...keys);
  drawStepBars();
  addEventListener("resize", drawStepBars);

  const length = { title: "Took", value: (step) => step.length, show: duration };
  stepTable = new Table(byId("steps"), [
    { title: "Step", text: true, value: (step) => step.id + 1, show: amount },
    { title: "Began", text: true, value: (step) => step.start, show: (start) => clock.brief(start) },
    length,
    { title: "Furthest behind", text: true, value: (step) => step.port?.label },
    { title: "How", text: true, value: (step) => step.port && lagWords(step) },
    { title: "Delay", value: (step) => step.delay, show: duration, help: "Behind the median of its peers" },
    { title: "The delay is", text: true, value: doubtWords },
  ], { first: 5, onpick: (step) => timeline.showStep(step) });
  stepTable.rows = steps;
  stepTable.sortBy(length);
}
