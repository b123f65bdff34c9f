// The charts. Each draws whatever stretch of time it is given; timeline.js keeps them on one.

const AXIS_WIDTH = 72;
const SERIES_COLOURS = ["#1d4ed8", "#059669", "#db2777", "#b45309", "#0891b2", "#6d28d9", "#4d7c0f", "#dc2626", "#475569"];

/** Signals of one unit that belong together. A chart is drawn if its port has a plot of any of them. */
const CHART_KINDS = [
  { title: "Throughput", signals: ["rx_bytes", "tx_bytes"], factor: 8, format: bitRate, height: 150, lineRate: true },
  { title: "ECN and CNPs", signals: ["ecn_marked_rx", "cnp_sent", "cnp_handled", "cnp_ignored"] },
  { title: "Pause frames", signals: ["pause_rx", "pause_tx"] },
  { title: "Time paused", signals: ["pause_rx_duration", "pause_tx_duration"], format: percent },
  { title: "Credits", signals: ["xmit_wait"] },
  { title: "Drops and retries",
    signals: ["out_of_buffer", "rnr_nak_rx", "out_of_sequence", "seq_nak_rx", "implied_nak", "ack_timeout",
              "retransmit", "rx_discard", "tx_discard"] },
].map((kind) => ({ factor: 1, format: perSecond, height: 100, ...kind }));

/** One cell for each of `count` columns of the view: the mean and the highest peak in it, or null if nothing is known. */
function resample(points, view, count) {
  const width = (view.end - view.start) / count;
  const cells = new Array(count).fill(null);
  for (const point of points) {
    if (point.end <= view.start || point.start >= view.end) continue;
    const first = Math.max(0, Math.floor((point.start - view.start) / width));
    const last = Math.min(count, Math.ceil((point.end - view.start) / width));
    for (let i = first; i < last; i++) {
      const left = view.start + i * width;
      const overlap = Math.min(point.end, left + width) - Math.max(point.start, left);
      if (overlap <= 0) continue;
      const cell = (cells[i] ??= { mean: 0, peak: 0, known: 0 });
      cell.known += overlap;
      cell.mean += (point.mean - cell.mean) * (overlap / cell.known);
      cell.peak = Math.max(cell.peak, point.peak);
    }
  }
  return cells;
}

const TICK_STEPS = [
  ...[1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
  ...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((length) => length * 1e9),
];
const DAY = 86400e9;

/** Ticks on round times of the wall clock. */
function timeTicks(start, end, pixels) {
  const least = (end - start) / Math.max(1, pixels / 125);
  const step = TICK_STEPS.find((one) => one >= least) ?? Math.ceil(least / DAY) * DAY;
  const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
  const ticks = [];
  for (let v = Math.round(start) - Number(clock.wall(start) % BigInt(step)); v <= end && ticks.length < 50; v += step) {
    if (v >= start) ticks.push({ v, label: step >= DAY ? clock.date(v) : clock.time(v, digits) });
  }
  return ticks;
}

function valueTicks(_, top, pixels, format) {
  const least = top / (pixels / 26);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 2.5, 5, 10].map((one) => one * decade).find((one) => one >= least);
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => ({ v: i * step, label: i ? format(i * step) : "0" }));
}

class Chart {
  constructor(title, height, legend) {
    this.canvas = el("div.canvas");
    this.canvas.style.height = `${height}px`;
    this.node = el("div.chart", {}, el("div.legend", {}, el("b", {}, title), legend), this.canvas);
  }

  /** Once `node` is in the page. */
  draw(view, labelled, rows, options) {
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
    if (this.graph) this.graph.updateOptions({ ...all, file: rows });
    else this.graph = new Dygraph(this.canvas, rows, all);
  }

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
    const series = kind.signals.flatMap((name, i) => !port.plots[name] ? [] :
      [{ name, points: decodePoints(port.plots[name]), colour: SERIES_COLOURS[i], value: el("span.value") }]);
    const keys = series.map(({ name, colour, value }) => {
      const title = `${name}, in samples of ${duration(port.resolutions[signals[name].index])}`;
      return coloured(el("span.key", { title }, signals[name].words, value), colour);
    });
    super(kind.title, kind.height, keys);
    Object.assign(this, { port, kind, series });
  }

  show(view, labelled) {
    const { factor, format } = this.kind;
    const columns = Math.max(50, Math.floor(this.canvas.clientWidth - AXIS_WIDTH));
    for (const one of this.series) {
      one.cells = resample(one.points, view, columns);
      one.peak = one.cells.reduce((peak, cell) => (cell ? Math.max(peak ?? 0, cell.peak * factor) : peak), null);
    }
    // The last row repeats its neighbour, to give that step an end.
    const rows = Array.from({ length: columns + 1 }, (_, i) => [
      view.start + (i * (view.end - view.start)) / columns,
      ...this.series.flatMap(({ cells }) => {
        const cell = cells[Math.min(i, columns - 1)];
        return cell ? [cell.mean * factor, cell.peak * factor] : [null, null];
      }),
    ]);
    const top = Math.max(this.lineRate(), ...this.series.map((one) => one.peak ?? 0)) || 1;
    const styles = Object.fromEntries(this.series.flatMap(({ name, colour }) => [
      [`${name} mean`, { color: colour, fillGraph: true, strokeWidth: 0 }],
      [`${name} peak`, { color: colour, strokeWidth: 1.1 }],
    ]));
    this.draw(view, labelled, rows, {
      labels: ["time", ...Object.keys(styles)],
      series: styles,
      stepPlot: true,
      fillAlpha: 0.16,
      valueRange: [0, 1.12 * top],
      axes: { y: { ticker: (...range) => valueTicks(...range.slice(0, 3), format) } },
    });
    this.readOut(null);
  }

  lineRate() {
    return this.kind.lineRate ? this.port.rate : 0;
  }

  /** The values at `share` of the view's width; or, given null, the view's peaks. */
  readOut(share) {
    const format = (value) => this.kind.format(value * this.kind.factor);
    for (const { cells, peak, value } of this.series) {
      const cell = share === null ? null : cells[Math.min(cells.length - 1, Math.floor(share * cells.length))];
      if (share === null && peak !== null) value.textContent = `peak ${this.kind.format(peak)}`;
      else if (!cell) value.textContent = "no reading";
      else if (format(cell.peak) === format(cell.mean)) value.textContent = format(cell.mean);
      else value.textContent = `mean ${format(cell.mean)}, peak ${format(cell.peak)}`;
    }
  }

  underlay(context, area, graph) {
    this.shade(context, graph, this.port.episodes, area.y, area.h, 0.11);
    this.hatchGaps(context, area);
    if (this.lineRate() === 0) return;
    const y = Math.round(graph.toDomYCoord(this.lineRate()));
    Object.assign(context, { fillStyle: "#57606a", font: "10px sans-serif", textAlign: "right" });
    for (let x = area.x; x < area.x + area.w; x += 8) context.fillRect(x, y, 4, 1);
    context.fillText("line rate", area.x + area.w - 2, y - 3);
  }

  hatchGaps(context, area) {
    const columns = this.series[0].cells.length;
    context.save();
    context.beginPath();
    for (let i = 0; i < columns; i++) {
      if (this.series.some(({ cells }) => cells[i])) continue;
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
  static AXIS = 17;
  static MOST = 12;

  constructor() {
    const ports = report.ranking.slice(0, LaneChart.MOST);
    const causes = [...new Set(ports.flatMap((port) => port.episodes.map((episode) => episode.cause)))];
    super(ports.length < report.ranking.length ? `Episodes on the ${ports.length} worst ports` : "Episodes",
          ports.length * LaneChart.LANE + LaneChart.AXIS,
          causes.map((cause) => coloured(el("span.key.block", {}, cause), causeColour(cause))));
    this.ports = ports;
  }

  show(view) {
    this.draw(view, true, [[view.start, null], [view.end, null]],
              { labels: ["time", "none"], valueRange: [0, 1], axes: { y: { ticker: () => [] } } });
  }

  readOut() {}

  underlay(context, area, graph) {
    this.ports.forEach((port, i) => {
      const top = area.y + i * LaneChart.LANE;
      context.fillStyle = "#f6f8fa";
      context.fillRect(area.x, top + 1, area.w, LaneChart.LANE - 2);
      this.shade(context, graph, port.episodes, top + 1, LaneChart.LANE - 2, 0.4);
      Object.assign(context, { fillStyle: "#1f2328", font: "11px sans-serif", textBaseline: "middle" });
      context.fillText(portLabel(port), area.x + 5, top + LaneChart.LANE / 2 + 1);
    });
  }

  portAt(y) {
    return this.ports[Math.floor(y / LaneChart.LANE)];
  }
}
