// The charts. Each draws whatever stretch of time it is given; timeline.js keeps them on one.

const MOST_LANES = 12;

/** The same for every chart, so that their times line up. Where there is room, it fits the lanes' names. */
const AXIS_WIDTH = (() => {
  const longest = Math.max(0, ...report.ranking.slice(0, MOST_LANES).map((port) => portLabel(port).length));
  return Math.round(Math.max(72, Math.min(6.5 * longest, innerWidth / 6, 190)));
})();

const SERIES_COLOURS =
  ["#1d4ed8", "#059669", "#db2777", "#b45309", "#0891b2", "#6d28d9", "#4d7c0f", "#dc2626", "#475569"];

/** Signals of one unit that belong together. A chart is drawn if its port has a plot of any of them. */
const CHART_KINDS = [
  { title: "Throughput", signals: ["rx_bytes", "tx_bytes"], mirrored: "tx_bytes", factor: 8, format: bitRate,
    height: 170, lineRate: true },
  { title: "ECN", signals: ["ecn_marked_rx"] },
  { title: "CNPs", signals: ["cnp_sent", "cnp_handled", "cnp_ignored"] },
  { title: "Pause frames", signals: ["pause_rx", "pause_tx"] },
  { title: "Time paused", signals: ["pause_rx_duration", "pause_tx_duration"], format: percent },
  { title: "Credits", signals: ["xmit_wait"] },
  { title: "Drops and retries",
    signals: ["out_of_buffer", "rnr_nak_rx", "out_of_sequence", "seq_nak_rx", "implied_nak", "ack_timeout",
              "retransmit", "rx_discard", "tx_discard"] },
].map((kind) => ({ factor: 1, format: perSecond, height: 84, ...kind }));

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

  /** One path a cause, so that a crowd of episodes is no darker than one. */
  shade(context, graph, episodes, top, height, opacity) {
    const [start, end] = graph.xAxisRange();
    const visible = episodes.filter((episode) => episode.end >= start && episode.start <= end);
    const box = (episode) => {
      const left = Math.max(-2, graph.toDomXCoord(episode.start));
      return [left, top, Math.max(2, Math.min(graph.toDomXCoord(episode.end), 1e5) - left), height];
    };
    context.save();
    for (const [cause, group] of groupBy(visible, (episode) => episode.cause)) {
      context.beginPath();
      for (const episode of group) context.rect(...box(episode));
      Object.assign(context, { fillStyle: causeColour(cause), globalAlpha: opacity }).fill();
    }
    if (visible.includes(timeline.episode)) {
      const [left, , width] = box(timeline.episode);
      Object.assign(context, { fillStyle: causeColour(timeline.episode.cause), globalAlpha: 0.8 });
      for (const edge of [left, left + width - 1]) context.fillRect(edge, top, 1, height);
    }
    context.restore();
  }
}

/** One kind of signal of one port. */
class SignalChart extends Chart {
  constructor(port, kind) {
    const series = kind.signals.filter((name) => port.plots[name]).map((name) => ({
      name,
      points: decodePoints(port.plots[name]),
      colour: SERIES_COLOURS[kind.signals.indexOf(name)],
      factor: name === kind.mirrored ? -kind.factor : kind.factor,
      value: el("span.value"),
    }));
    const keys = series.map(({ name, colour, value }) => {
      const title = `${name}, in samples of ${duration(port.resolutions[signals[name].index])}`;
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
    return this.series.some(({ cells }) => cells.some((cell) => cell?.mean > 0));
  }

  show(view, labelled) {
    const columns = this.series[0].cells.length;
    // The last row repeats its neighbour, to give that step an end.
    const rows = Array.from({ length: columns + 1 }, (_, i) => [
      view.start + (i * (view.end - view.start)) / columns,
      ...this.series.flatMap(({ cells, factor }) => {
        const cell = cells[Math.min(i, columns - 1)];
        return [cell && cell.mean * factor, hasPeak(cell) ? cell.peak * factor : null];
      }),
    ]);
    const highest = rows.map(([, ...values]) => Math.max(...values.map(Math.abs)));
    const top = 1.14 * (Math.max(this.lineRate(), ...highest) || 1);
    const styles = Object.fromEntries(this.series.flatMap(({ name, colour }) => [
      [`${name} mean`, { color: colour, fillGraph: true, strokeWidth: 0 }],
      [`${name} peak`, { color: colour, strokeWidth: 1.1 }],
    ]));
    this.draw(view, labelled, rows, {
      labels: ["time", ...Object.keys(styles)],
      series: styles,
      stepPlot: true,
      fillAlpha: 0.16,
      valueRange: [this.kind.mirrored ? -1.12 * top : 0, top],
      axes: { y: { ticker: (low, high, pixels) => valueTicks(low, high, pixels, this.kind.format) } },
    });
  }

  lineRate() {
    return this.kind.lineRate ? this.port.rate : 0;
  }

  /** The values at `share` of the view's width; or, given null, the view's peaks. */
  readOut(share) {
    // A legend that grew by a line would move the charts from under the pointer.
    this.legend.style.height = share === null ? "" : this.legend.style.height || `${this.legend.offsetHeight}px`;
    const format = (value) => this.kind.format(value * this.kind.factor);
    for (const { cells, peak, value } of this.series) {
      const cell = share === null ? null : cells[Math.min(cells.length - 1, Math.floor(share * cells.length))];
      if (share === null && peak !== null) value.textContent = peak === 0 ? "none" : `peak ${format(peak)}`;
      else if (!cell) value.textContent = "no reading";
      else if (!hasPeak(cell)) value.textContent = `mean ${format(cell.mean)}, peak unknown`;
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
    context.save();
    context.beginPath();
    for (let i = 0; i < columns; i++) {
      if (this.series.some(({ cells }) => hasPeak(cells[i]))) continue;
      context.rect(area.x + (i * area.w) / columns, area.y, area.w / columns, area.h);
    }
    context.clip();
    context.beginPath();
    for (let x = area.x - area.h; x < area.x + area.w; x += 6) {
      context.moveTo(x, area.y + area.h);
      context.lineTo(x + area.h, area.y);
    }
    Object.assign(context, { strokeStyle: "#afb8c1", lineWidth: 1 }).stroke();
    context.restore();
  }

  portAt() {
    return this.port;
  }
}

/** A lane for each of the worst ports, to see what happened together. */
class LaneChart extends Chart {
  static LANE = 18;

  constructor() {
    const ports = report.ranking.slice(0, MOST_LANES);
    const causes = [...new Set(ports.flatMap((port) => port.episodes.map((episode) => episode.cause)))];
    super(ports.length < report.ranking.length ? `Episodes on the ${ports.length} worst ports` : "Episodes",
          ports.length * LaneChart.LANE,
          causes.map((cause) => coloured(el("span.key.block", {}, cause), causeColour(cause))));
    this.ports = ports;
    this.node.append(el("div.lanes", {}, ports.map((port) => el("div", { title: portLabel(port) }, portLabel(port)))));
  }

  show(view) {
    this.draw(view, true, [[view.start, null], [view.end, null]],
              { labels: ["time", "none"], valueRange: [0, 1], axes: { y: { ticker: () => [] } } });
  }

  underlay(context, area, graph) {
    this.ports.forEach((port, i) => {
      const top = area.y + i * LaneChart.LANE;
      context.fillStyle = "#f6f8fa";
      context.fillRect(area.x, top + 1, area.w, LaneChart.LANE - 2);
      this.shade(context, graph, port.episodes, top + 1, LaneChart.LANE - 2, 0.75);
    });
  }

  portAt(y) {
    return this.ports[Math.floor(y / LaneChart.LANE)];
  }
}
