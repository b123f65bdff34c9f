// The charts of the chosen ports, on one time axis that the reader zooms.

const timeline = {
  view: null,
  episode: null,
  step: null,
  ports: [],
  /** Ports that the reader added. They stay until they are hidden. */
  added: [],
  headings: new Map(),
  charts: [],

  /** Shows from `start` to `end`, moved and stretched to lie within the capture. */
  zoom(start, end) {
    const whole = Math.max(1, report.length);
    // Further in, neighbouring pixels would have the same time.
    const least = Math.max(1000, whole * 1e-12);
    const length = Math.min(whole, Math.max(least, end - start));
    const first = Math.max(0, Math.min(whole - length, (start + end - length) / 2));
    this.view = { start: first, end: first + length };
    // A chart with nothing in view shrinks to its legend. Each port keeps its first, and its last has the times.
    const open = this.charts.filter((chart, i) => chart.measure(this.view) || this.charts[i - 1]?.port !== chart.port);
    for (const chart of this.charts) {
      chart.canvas.hidden = !open.includes(chart);
      chart.node.classList.toggle("closed", chart.canvas.hidden);
      if (chart.canvas.hidden) chart.erase();
    }
    open.forEach((chart, i) => chart.show(this.view, open[i + 1]?.port !== chart.port));
    for (const [port, heading] of this.headings) {
      const averaged = highest(open.filter((chart) => chart.port === port), (chart) => chart.averaged);
      Object.assign(heading.querySelector(".averaged"),
                    { hidden: averaged === 0, textContent: `averaged over up to ${duration(averaged)}` });
    }
    this.readOut(null);
  },

  /** Around the point at `share` of the width, which stays where it is. */
  scale(factor, share = 0.5) {
    const length = (this.view.end - this.view.start) * factor;
    const start = this.timeAt(share) - share * length;
    this.zoom(start, start + length);
  },

  pan(share) {
    this.zoom(this.timeAt(share), this.timeAt(1 + share));
  },

  timeAt(share) {
    return this.view.start + share * (this.view.end - this.view.start);
  },

  readOut(share) {
    const { start, end } = this.view;
    byId("view").textContent = share === null ? `${duration(end - start)} from ${clock.full(start)}`
                                              : clock.full(this.timeAt(share), end - start < 1e6 ? 9 : 6);
    for (const chart of this.charts) chart.readOut(chart.canvas.hidden ? null : share);
  },

  showPorts(chosen, view = this.view) {
    for (const chart of this.charts) chart.erase();
    this.ports = [...new Set([...chosen, ...this.added])];
    const lanes = LaneChart.lanesFor(this.ports);
    this.charts = lanes.length > 0 ? [new LaneChart(lanes)] : [];
    this.headings = new Map(this.ports.map((port) => [port, this.headingOf(port)]));
    const nodes = this.charts.map((chart) => chart.node);
    for (const port of this.ports) {
      const charts = CHART_KINDS.filter((kind) => kind.signals.some((name) => port.plots[name]))
        .map((kind) => new SignalChart(port, kind));
      nodes.push(this.headings.get(port), ...charts.map((chart) => chart.node));
      if (charts.length === 0) nodes.push(el("p.quiet", {}, "This port has no readings to plot."));
      this.charts.push(...charts);
    }
    // The page keeps its height meanwhile, or it would scroll up.
    byId("charts").style.minHeight = `${byId("charts").offsetHeight}px`;
    byId("charts").replaceChildren(...nodes);
    this.zoom(view.start, view.end);
    byId("charts").style.minHeight = "";
  },

  headingOf(port) {
    const title = "The page has no single samples here. Lines are still the highest sample. To see them all, " +
      "analyse less: --host, --from and --to.";
    const typical = port === this.step?.port?.peer && port !== this.step.port;
    return el("div.port-heading", { tabIndex: -1 }, el("h3", {}, port.label),
              typical && el("span.quiet", {}, "a typical peer"), el("span.averaged", { title }),
              this.ports.length > 1 && link("Hide", () => this.hidePort(port)));
  },

  addPort(port) {
    this.added = [...new Set([...this.added, port])];
    visit(() => this.showPorts(this.ports));
    this.headings.get(port).scrollIntoView();
  },

  hidePort(port) {
    const at = this.ports.indexOf(port);
    this.added = this.added.filter((other) => other !== port);
    visit(() => this.showPorts(this.ports.filter((other) => other !== port)));
    this.headings.get(this.ports[at] ?? this.ports.at(-1)).focus({ preventScroll: true });
  },

  /** Draws the card of the episode or step. */
  describe() {
    const open = byId("selected").querySelector("details")?.open ?? false;
    byId("selected").hidden = !this.episode && !this.step;
    rebuild(byId("selected"), this.episode ? episodeCard(this.episode, open) : this.step ? stepCard(this.step) : "");
  },

  /** Changes all that is shown. */
  set({ episode = null, step = null, ports, view }) {
    Object.assign(this, { episode, step });
    this.describe();
    this.showPorts(ports, view);
  },

  /** Likewise, as a step for Back. The keyboard follows the eye to the timeline. */
  jump(target, { scroll = true } = {}) {
    visit(() => this.set(target));
    if (!scroll) return;
    byId("timeline").scrollIntoView();
    byId("timeline").focus({ preventScroll: true });
  },

  showPort(port) {
    this.jump(targetOfPort(port));
  },

  showEpisode(episode, options) {
    this.jump(targetOfEpisode(episode), options);
  },

  showStep(step, options) {
    this.jump(targetOfStep(step), options);
  },
};

const targetOfPort = (port) => ({ ports: [port], view: { start: 0, end: report.length } });

/** Its own port, and the other end of its traffic if that is known. The margin is that of closeup_of() in plots.cpp. */
function targetOfEpisode(episode) {
  const [other] = [...episode.senders, ...episode.receivers]
    .sort((a, b) => (b.lost ?? 0) - (a.lost ?? 0) || b.length - a.length);
  const margin = Math.max(0.4 * episode.length, 10 * episode.resolution);
  return { episode, ports: [episode.port, other?.port ?? episode.port],
           view: { start: episode.start - margin, end: episode.end + (episode.recovery ?? 0) + margin } };
}

function targetOfStep(step) {
  const port = step.port ?? portsByRank.find((one) => one.stepRate) ?? portsByRank[0];
  return { step, ports: [port, port.peer ?? port],
           view: { start: step.start - 0.2 * step.length, end: step.end + 0.2 * step.length } };
}

function startTimeline() {
  const actions = {
    earlier: () => timeline.pan(-0.5),
    later: () => timeline.pan(0.5),
    "zoom-in": () => timeline.scale(0.5),
    "zoom-out": () => timeline.scale(2),
    "zoom-all": () => timeline.zoom(0, report.length),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).onclick = () => visit(action);
  // Choosing adds nothing yet: the arrow keys choose each port on their way.
  const byName = [...report.ports].sort((a, b) => naturalOrder(a.label, b.label));
  byId("add-port").append(...byName.map((port) => new Option(port.label, port.id)));
  byId("add").onclick = () => timeline.addPort(report.ports[byId("add-port").value]);
  byId("add").hidden = byId("add-port").hidden = report.ports.length < 2;
  byId("plots").style.setProperty("--axis", `${AXIS_WIDTH}px`);
  watchPointer(byId("plots"), byId("cursor"));
  addEventListener("resize", () => timeline.scale(1));

  const [first] = findings;
  const port = first?.ports[0] ?? report.ports[0];
  const ports = first?.worst ? targetOfEpisode(first.worst).ports : [port, port.peer ?? report.ports[1] ?? port];
  timeline.set({ ports, view: { start: 0, end: report.length } });
  startHistory();
}
