// The charts of the chosen ports, on one time axis that the reader zooms.

const timeline = {
  view: null,
  episode: null,
  ports: [],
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
      if (chart.canvas.hidden) chart.erase();
    }
    open.forEach((chart, i) => chart.show(this.view, open[i + 1]?.port !== chart.port));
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
    for (const chart of this.charts) chart.readOut(share);
  },

  showPorts(ports, view = this.view) {
    for (const chart of this.charts) chart.erase();
    this.ports = ports;
    this.charts = report.ranking.length > 1 ? [new LaneChart()] : [];
    byId("charts").replaceChildren(...this.charts.map((chart) => chart.node));
    for (const port of ports) {
      const charts = CHART_KINDS.filter((kind) => kind.signals.some((name) => port.plots[name]))
        .map((kind) => new SignalChart(port, kind));
      const remove = ports.length > 1 && link("Hide", () => this.showPorts(ports.filter((other) => other !== port)));
      byId("charts").append(el("h3", {}, portLabel(port), remove), ...charts.map((chart) => chart.node));
      if (charts.length === 0) byId("charts").append(el("p.quiet", {}, "This port has no readings to plot."));
      this.charts.push(...charts);
    }
    const others = portsByRank.filter((port) => !ports.includes(port));
    byId("add-port").hidden = others.length === 0;
    byId("add-port").replaceChildren(new Option("Add a port", ""),
                                     ...others.map((port) => new Option(portLabel(port), port.id)));
    this.zoom(view.start, view.end);
  },

  showPort(port) {
    this.select(null);
    this.showPorts([port], { start: 0, end: report.length });
    byId("timeline").scrollIntoView();
  },

  select(episode) {
    this.episode = episode;
    byId("selected").hidden = !episode;
    byId("selected").replaceChildren(...(episode ? [episodeCard(episode)] : []));
    // The address can be passed on with the file, and then opens at this episode.
    history.replaceState(null, "", episode ? `#episode-${episode.id + 1}` : location.href.split("#")[0]);
  },

  /** Its own port, and the other end of its traffic if that is known. */
  portsOf(episode) {
    const [other] = [...episode.senders, ...episode.receivers]
      .sort((a, b) => (b.lost ?? 0) - (a.lost ?? 0) || b.length - a.length);
    return [...new Set([episode.port, other?.port ?? episode.port])];
  },

  showEpisode(episode) {
    const margin = Math.max(0.4 * episode.length, 10 * episode.resolution);
    this.select(episode);
    this.showPorts(this.portsOf(episode),
                   { start: episode.start - margin, end: episode.end + (episode.recovery ?? 0) + margin });
    byId("timeline").scrollIntoView();
  },
};

/** Dragging, clicking and hovering work across all charts at once, so they are not left to each chart's library. */
function watchPointer(surface, cursor) {
  let drag = null;
  const area = () => timeline.charts[0].graph.getArea();
  const shareOf = (event) =>
    Math.max(0, Math.min(1, (event.clientX - surface.getBoundingClientRect().left - area().x) / area().w));
  const chartOf = (event) => timeline.charts.find((chart) => chart.canvas.contains(event.target));
  const mark = (from, to) => {
    cursor.hidden = false;
    cursor.style.left = `${area().x + Math.min(from, to) * area().w}px`;
    cursor.style.width = `${Math.abs(to - from) * area().w}px`;
  };
  const leave = () => {
    drag = null;
    cursor.hidden = true;
    timeline.readOut(null);
  };
  const click = (chart, event) => {
    const time = timeline.timeAt(shareOf(event));
    const distance = (episode) => Math.max(0, episode.start - time, time - episode.end);
    const reach = timeline.timeAt(4 / area().w) - timeline.view.start;
    const port = chart.portAt(event.clientY - chart.canvas.getBoundingClientRect().top);
    const near = (port?.episodes ?? []).filter((one) => distance(one) <= reach);
    const [nearest] = near.sort((a, b) => distance(a) - distance(b));
    if (nearest && nearest !== timeline.episode) timeline.showEpisode(nearest);
  };

  surface.onpointerdown = (event) => {
    if (event.button !== 0 || !chartOf(event)) return;
    drag = { from: shareOf(event), chart: chartOf(event) };
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    if (timeline.charts.length === 0) return;
    mark(drag?.from ?? shareOf(event), shareOf(event));
    timeline.readOut(shareOf(event));
  };
  let pendingClick = 0;
  surface.onpointerup = (event) => {
    if (!drag) return;
    const { from, chart } = drag;
    const to = shareOf(event);
    leave();
    clearTimeout(pendingClick);
    const [start, end] = [Math.min(from, to), Math.max(from, to)].map((share) => timeline.timeAt(share));
    if (Math.abs(to - from) * area().w > 4) timeline.zoom(start, end);
    else pendingClick = setTimeout(() => click(chart, event), 250);  // It may be half of a double click.
  };
  surface.ondblclick = () => {
    clearTimeout(pendingClick);
    timeline.zoom(0, report.length);
  };
  surface.onpointerleave = surface.onpointercancel = leave;
  // Browsers report a pinch on a touchpad as the wheel with Ctrl. The plain wheel still scrolls the page.
  surface.onwheel = (event) => {
    if (!event.ctrlKey || !chartOf(event)) return;
    event.preventDefault();
    timeline.scale(Math.exp(Math.max(-40, Math.min(40, event.deltaY)) / 100), shareOf(event));
  };
}

function startTimeline() {
  byId("earlier").onclick = () => timeline.pan(-0.5);
  byId("later").onclick = () => timeline.pan(0.5);
  byId("zoom-in").onclick = () => timeline.scale(0.5);
  byId("zoom-out").onclick = () => timeline.scale(2);
  byId("zoom-all").onclick = () => timeline.zoom(0, report.length);
  byId("add-port").onchange = (event) => timeline.showPorts([...timeline.ports, report.ports[event.target.value]]);
  byId("plots").style.setProperty("--axis", `${AXIS_WIDTH}px`);
  watchPointer(byId("plots"), byId("cursor"));
  addEventListener("resize", () => timeline.scale(1));

  const [first] = findings;
  const ports = first?.worst ? timeline.portsOf(first.worst) : (first ?? report).ports.slice(0, 2);
  timeline.showPorts(ports, { start: 0, end: report.length });
  const followAddress = () => {
    const episode = report.episodes[/^#episode-(\d+)$/.exec(location.hash)?.[1] - 1];
    if (episode) timeline.showEpisode(episode);
  };
  addEventListener("hashchange", followAddress);
  followAddress();
}
