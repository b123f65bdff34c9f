// What the report's heat map can show. No scale ends below `least`, so that a healthy fleet's noise stays pale.

function measureOf(title, help, value, format, scaleOf) {
  const values = report.ports.map(value).filter((one) => one != null);
  if (values.length === 0) return null;
  const [pale, dark] = scaleOf(values);
  const heat = (port) => (value(port) == null ? null : Math.max(0, (value(port) - pale) / (dark - pale) || 0));
  const text = (port) => (value(port) == null ? "not measured" : format(value(port)));
  return { title, help, heat, text, brief: text, ends: [[0, format(pale)], [1, format(dark)]] };
}

const risingTo = (least) => (values) => [0, Math.max(least, highest(values, itself))];
const belowMedian = (values) => [median(values), Math.min(0.75 * median(values), ...values)];

function heatMeasures() {
  const total = (name) => (port) => port.totals[signals[name].index];
  const timeShare = (name) => (port) => (total(name)(port) == null ? null : (1e9 * total(name)(port)) / port.span);
  const behind = (ns) => `${ns < 0 ? "\u2212" : ns > 0 ? "+" : ""}${duration(Math.abs(ns))}`;
  const lagScale = risingTo(Math.max(report.stepTime / 5, 2 * (report.clockError ?? 0)));
  const LEVELS = { info: 0.25, warning: 0.7, critical: 1 };
  return [
    { title: "Findings", help: "The most severe finding that names the port", ends: [[0, "none"], [1, "critical"]],
      heat: (port) => LEVELS[port.severity] ?? 0, text: (port) => port.severity ?? "no finding",
      brief: (port) => port.severity ?? "" },
    measureOf("Start of a step", "How late a port starts sending, on average, against the same rail on other hosts",
              (port) => port.startLag, behind, lagScale),
    measureOf("End of a step", "How late a port finishes sending, on average, against the same rail on other hosts",
              (port) => port.endLag, behind, lagScale),
    measureOf("Rate in steps", "The rate from a step's first byte to its last, against the median port's",
              (port) => port.stepRate, bitRate, belowMedian),
    measureOf("Rate while busy", "The rate at which the average byte was sent, against the median port's",
              (port) => port.tx?.busy || null, bitRate, belowMedian),
    measureOf("Marks per GB", "ECN marks for each gigabyte received", (port) => port.marksPerGb, si(""), risingTo(5e3)),
    measureOf("CNPs per GB", "CNPs handled for each gigabyte sent", (port) => port.cnpHandledPerGb, si(""),
              risingTo(1e3)),
    measureOf("PFC rx", "The share of the time for which the switch paused the port", timeShare("pause_rx_duration"),
              percent, risingTo(0.05)),
    measureOf("PFC tx", "The share of the time for which the port paused the switch", timeShare("pause_tx_duration"),
              percent, risingTo(0.05)),
    measureOf("Errors", "Link errors, drops and retries", (port) => port.errors, amount, risingTo(10)),
    measureOf("Time in episodes", "The share of the time that the port spent in episodes",
              (port) => (port.congested == null || !port.span ? null : port.congested / port.span), percent,
              risingTo(0.05)),
  ].filter(Boolean);
}

/** By the first finding's kind: the measure that shows it. */
const MEASURE_FOR = {
  late_host: "Start of a step",
  slow_sender: "Rate in steps",
  incast: "Marks per GB",
  fabric_congestion: "Marks per GB",
  background: "Marks per GB",
  sender_throttled: "CNPs per GB",
  slow_receiver: "PFC tx",
  pfc_victim: "PFC rx",
  loss: "Errors",
  link_errors: "Errors",
  receiver_not_ready: "Errors",
};

/** That measure if it does show the finding's port, and otherwise the one that shows it best. */
function firstMeasure(measures) {
  const [ofFindings, ...others] = measures;
  const [finding] = findings;
  const usual = others.find(({ title }) => title === (finding ? MEASURE_FOR[finding.kind] : "Rate while busy"));
  if (!finding || finding.kind === "background") return usual ?? ofFindings;
  const heat = (measure) => measure.heat(finding.ports[0]);
  const candidates = usual ? [usual, ...others.sort((a, b) => heat(b) - heat(a))] : [];
  return candidates.find((measure) => heat(measure) > 0.5) ?? ofFindings;
}

function renderHeatMap() {
  byId("fleet").hidden = report.ports.length < 2;
  if (byId("fleet").hidden) return;
  const measures = heatMeasures();
  new HeatMap(byId("fleet"), {
    ports: report.ports,
    rails: report.rails.map(({ name }) => name),
    measures,
    first: firstMeasure(measures),
    onpick: (port) => timeline.showPort(port),
  });
}
