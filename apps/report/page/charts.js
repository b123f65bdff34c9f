// The charts. Each draws whatever stretch of time it is given; timeline.js keeps them on one.

const MOST_LANES = 12;

/** The same for every chart, so that their times line up. Where there is room, it fits the lanes' names. */
const LANE_NAME_WIDTH = 6.6 * highest(report.ports, (port) => port.label.length);
const AXIS_WIDTH = Math.round(LANE_NAME_WIDTH <= Math.min(innerWidth / 6, 190) ? Math.max(64, LANE_NAME_WIDTH) : 64);

const SERIES_COLOURS =
  ["#1d4ed8", "#059669", "#db2777", "#b45309", "#0891b2", "#6d28d9", "#4d7c0f", "#dc2626", "#475569"];
const namesOf = (...topics) => report.signals.filter(({ topic }) => topics.includes(topic)).map(({ name }) => name);

/** Signals of one unit that belong together. A chart is drawn if its port has a plot of any of them. */
const CHART_KINDS = [
  { title: "Throughput", signals: ["rx_bytes", "tx_bytes"], mirrored: "tx_bytes", format: bitRate,
    height: 170, lineRate: true },
  { title: "ECN", signals: ["ecn_marked_rx"] },
  { title: "CNPs", signals: ["cnp_sent", "cnp_handled", "cnp_ignored"] },
  { title: "Pause frames", signals: ["pause_rx", "pause_tx"] },
  { title: "Time paused", signals: ["pause_rx_duration", "pause_tx_duration"], format: percent },
  { title: "Credits", signals: ["xmit_wait"] },
  { title: "Drops and retries", signals: namesOf("drops") },
  { title: "Link errors", signals: namesOf("link") },
].map((kind) => ({ format: perSecond, height: 84, ...kind }));

class Chart {
  static TIME_AXIS = 17;

  constructor(title, height, legend) {
    this.canvas = el("div.canvas");
    this.height = height;
    this.legend = el("div.legend", {}, el("b", {}, title), legend);
    this.node = el("div.chart", {}, this.legend, this.canvas);
  }

  /** Once `node` is in the page. */
  draw(view, labelled, rows, options) {
    this.canvas.style.height = `${this.height + (labelled ? Chart.TIME_AXIS : 0)}px`;
    const all = {
      dateWindow: [view.start, view.end],
      interactionModel: {},
      legend: "never",
      highlightCircleSize: 0,
      rightGap: 0,
      gridLineColor: "#d0d7de",
      axisLineColor: "#afb8c1",
      axisLabelFontSize: 11,
      underlayCallback: (context, area, graph) => this.underlay(context, area, graph),
      ...options,
      axes: {
        x: { ticker: timeTicks, drawAxis: labelled, axisLabelWidth: 120 },
        y: { axisLabelWidth: AXIS_WIDTH, ...options.axes.y },
      },
    };
    if (labelled !== this.labelled) this.erase();
    this.labelled = labelled;
    if (this.graph) this.graph.updateOptions({ ...all, file: rows });
    else this.graph = new Dygraph(this.canvas, rows, all);
  }

  erase() {
    this.graph?.destroy();
    this.graph = null;
  }

  /** Prepares for `view`, and says whether there is anything to see in it. */
  measure() {
    return true;
  }

  readOut() {}

  /** What a click at the height `y` may mean: episodes or steps. */
  itemsAt() {
    return [];
  }

  /** Episodes or steps. One path a colour, so that a crowd of them is no darker than one. */
  shade(context, graph, items, top, height, opacity) {
    const [start, end] = graph.xAxisRange();
    const visible = items.filter((item) => item.end >= start && item.start <= end);
    const colourOf = (item) => (item.cause ? causeColour(item.cause) : stepColour(item));
    const box = (item) => {
      const left = Math.max(-2, graph.toDomXCoord(item.start));
      return [left, top, Math.max(2, Math.min(graph.toDomXCoord(item.end), 1e5) - left), height];
    };
    context.save();
    for (const [colour, group] of groupBy(visible, colourOf)) {
      context.beginPath();
      for (const item of group) context.rect(...box(item));
      Object.assign(context, { fillStyle: colour, globalAlpha: opacity }).fill();
    }
    if (visible.includes(timeline.episode)) {
      const [left, , width] = box(timeline.episode);
      Object.assign(context, { fillStyle: colourOf(timeline.episode), globalAlpha: 0.8 });
      for (const edge of [left, left + width - 1]) context.fillRect(edge, top, 1, height);
    }
    context.restore();
  }
}

/** Fills from 0 to the mean, and only where there is a row. dygraphs' own fill runs on across a gap. */
function fillColumns({ drawingContext: context, points, dygraph, color }) {
  const zero = dygraph.toDomYCoord(0);
  let y = zero;
  context.beginPath();
  context.moveTo(points[0].canvasx, zero);
  points.forEach((point, i) => {
    const next = point.yval && i < points.length - 1 ? point.canvasy : zero;
    if (next === y) return;
    context.lineTo(point.canvasx, y);
    context.lineTo(point.canvasx, (y = next));
  });
  Object.assign(context, { fillStyle: color, globalAlpha: 0.18 }).fill();
  context.globalAlpha = 1;
}

/** One kind of signal of one port. */
class SignalChart extends Chart {
  constructor(port, kind) {
    const series = kind.signals.filter((name) => port.plots[name]).map((name) => ({
      name,
      points: decodePoints(port.plots[name]),
      colour: SERIES_COLOURS[kind.signals.indexOf(name) % SERIES_COLOURS.length],
      sign: name === kind.mirrored ? -1 : 1,
      value: el("span.value"),
    }));
    const keys = series.map(({ name, colour, value }) => {
      const title = `${name}, in samples of ${duration(port.resolutions[signals[name].index] || null)}`;
      return coloured(el("span.key", { title }, signals[name].words, value), colour);
    });
    super(kind.title, kind.height, keys);
    Object.assign(this, { port, kind, series });
  }

  measure(view) {
    const columns = Math.max(50, Math.floor(this.node.clientWidth - AXIS_WIDTH));
    for (const one of this.series) {
      one.cells = resample(one.points, view, columns);
      one.peak = one.cells.reduce((peak, cell) => (hasPeak(cell) ? Math.max(peak ?? 0, cell.peak) : peak), null);
    }
    this.averaged = highest(this.series, ({ cells }) => highest(cells, (cell) => cell?.averaged));
    return this.series.some(({ cells }) => cells.some((cell) => cell?.mean > 0));
  }

  show(view, labelled) {
    const columns = this.series[0].cells.length;
    // The last row repeats its neighbour, to give that step an end.
    const rows = Array.from({ length: columns + 1 }, (_, i) => [
      view.start + (i * (view.end - view.start)) / columns,
      ...this.series.flatMap(({ cells, sign }) => {
        const cell = cells[Math.min(i, columns - 1)];
        return hasPeak(cell) ? [cell.mean * sign, cell.peak * sign] : [null, null];
      }),
    ]);
    const top = 1.14 * (Math.max(this.lineRate(), highest(this.series, ({ peak }) => peak)) || 1);
    const styles = Object.fromEntries(this.series.flatMap(({ name, colour }) => [
      [`${name} mean`, { color: colour, plotter: fillColumns }],
      [`${name} peak`, { color: colour, strokeWidth: 1 }],
    ]));
    this.draw(view, labelled, rows, {
      labels: ["time", ...Object.keys(styles)],
      series: styles,
      stepPlot: true,
      valueRange: [this.kind.mirrored ? -1.12 * top : 0, top],
      axes: { y: { ticker: (low, high, pixels) => valueTicks(low, high, pixels, this.kind.format) } },
    });
  }

  lineRate() {
    return this.kind.lineRate ? this.port.rate : 0;
  }

  /** The values at `share` of the view's width; or, given null, the view's peaks. */
  readOut(share) {
    const { format } = this.kind;
    for (const { cells, peak, value } of this.series) {
      const cell = share === null ? null : cells[Math.min(cells.length - 1, Math.floor(share * cells.length))];
      if (share === null && peak !== null) value.textContent = peak === 0 ? "none" : `peak ${format(peak)}`;
      else if (!cell) value.textContent = "no reading";
      else if (!hasPeak(cell)) value.textContent = `no sample; mean ${format(cell.mean)}`;
      else if (format(cell.peak) === format(cell.mean)) value.textContent = format(cell.mean);
      else value.textContent = `mean ${format(cell.mean)}, peak ${format(cell.peak)}`;
    }
  }

  underlay(context, area, graph) {
    this.shade(context, graph, this.port.episodes, area.y, area.h, 0.11);
    this.hatchGaps(context, area);
    if (this.lineRate() === 0) return;
    const heightOf = (value) => Math.round(graph.toDomYCoord(value));
    Object.assign(context, { fillStyle: "#57606a", font: "10px sans-serif", textAlign: "right" });
    for (const y of [heightOf(this.lineRate()), heightOf(-this.lineRate())]) {
      for (let x = area.x; x < area.x + area.w; x += 8) context.fillRect(x, y, 4, 1);
    }
    context.fillText("line rate", area.x + area.w - 2, heightOf(this.lineRate()) - 2);
  }

  hatchGaps(context, area) {
    const columns = this.series[0].cells.length;
    const isGap = (i) => i >= 0 && i < columns && !this.series.some(({ cells }) => hasPeak(cells[i]));
    const edges = Array.from({ length: columns + 1 }, (_, i) => i).filter((i) => isGap(i) !== isGap(i - 1))
      .map((i) => area.x + (i * area.w) / columns);
    if (edges.length === 0) return;
    context.save();
    context.beginPath();
    for (let i = 0; i < edges.length; i += 2) context.rect(edges[i], area.y, edges[i + 1] - edges[i], area.h);
    context.clip();
    context.beginPath();
    for (let x = area.x - area.h; x < area.x + area.w; x += 6) {
      context.moveTo(x, area.y + area.h);
      context.lineTo(x + area.h, area.y);
    }
    Object.assign(context, { strokeStyle: "#afb8c1", lineWidth: 1 }).stroke();
    context.restore();
  }

  itemsAt() {
    return this.port.episodes;
  }
}

/** A lane for the steps and for each of the worst ports, to see what happened together. */
class LaneChart extends Chart {
  static BAR = 16;
  /** A name that does not fit beside its lane stands above it. */
  static LANE = LaneChart.BAR + (LANE_NAME_WIDTH > AXIS_WIDTH + 1 ? 16 : 2);

  /** The ports that are plotted always have a lane, and then those that the findings name. */
  static lanesFor(plotted) {
    const congested = portsByRank.filter((port) => port.episodes.length > 0);
    const chosen = new Set([...plotted.filter((port) => port.episodes.length > 0), ...congested]);
    const shown = new Set([...chosen].slice(0, Math.max(MOST_LANES, plotted.length)));
    const ports = congested.length > 1 ? congested.filter((port) => shown.has(port)) : [];
    return [...(steps.length > 0 ? [{ label: "Steps", episodes: steps }] : []), ...ports];
  }

  constructor(lanes) {
    const ports = lanes.filter((lane) => lane.episodes !== steps);
    const causes = [...new Set(ports.flatMap((port) => port.episodes.map((episode) => episode.cause)))];
    const all = report.ranking.length;
    const some = ports.length < all ? ` on ${ports.length} of ${amount(all)} ports` : "";
    super(ports.length > 0 ? `Episodes${some}` : "", lanes.length * LaneChart.LANE,
          causes.map((cause) => coloured(el("span.key.block", {}, cause), causeColour(cause))));
    this.lanes = lanes;
    const names = el(LaneChart.LANE > LaneChart.BAR + 2 ? "div.lanes.above" : "div.lanes", {},
                     lanes.map(({ label }) => el("div", {}, clipped(label))));
    names.style.setProperty("--lane", `${LaneChart.LANE}px`);
    this.node.append(names);
  }

  show(view) {
    this.draw(view, true, [[view.start, null], [view.end, null]],
              { labels: ["time", "none"], valueRange: [0, 1], axes: { y: { ticker: () => [] } } });
  }

  underlay(context, area, graph) {
    this.lanes.forEach(({ episodes }, i) => {
      const top = area.y + (i + 1) * LaneChart.LANE - LaneChart.BAR - 1;
      context.fillStyle = "#f6f8fa";
      context.fillRect(area.x, top, area.w, LaneChart.BAR);
      this.shade(context, graph, episodes, top, LaneChart.BAR, 0.75);
    });
  }

  itemsAt(y) {
    return this.lanes[Math.floor(y / LaneChart.LANE)]?.episodes ?? [];
  }
}
