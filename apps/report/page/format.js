// Numbers and times as people read them. What was not measured is a dash, never 0.

const DASH = "\u2013";
const orDash = (format) => (value) => (value == null ? DASH : format(value));

/**
 * Three significant digits, in the largest of `units` ([size, name], ascending) that leaves a whole part. It rounds as
 * engine/base/quantity.cpp does, whose figures stand beside these in the evidence.
 */
function scaled(value, units) {
  const [size, name] = units.filter(([size]) => 0.9995 * size <= Math.abs(value)).pop() ?? units[0];
  return `${Number(((value / size) * (1 + 1e-7)).toPrecision(3))}\u00a0${name}`.trim();
}

const si = (unit) =>
  orDash((value) => scaled(value, ["", "k", "M", "G", "T", "P"].map((prefix, i) => [1000 ** i, prefix + unit])));
const bitRate = si("b/s");
const bytes = si("B");
const perSecond = si("/s");
const amount = orDash((value) => (Number.isInteger(value) ? value.toLocaleString("en-US") : si("")(value)));
const percent = orDash((share) => `${Number((100 * share).toPrecision(3))}%`);

const TIME_UNITS = [[1, "ns"], [1e3, "\u00b5s"], [1e6, "ms"], [1e9, "s"], [60e9, "min"], [3600e9, "h"]];
const duration = orDash((ns) => (ns === 0 ? "0" : scaled(ns, TIME_UNITS)));
const seconds = orDash((value) => duration(value * 1e9));

const plural = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A signal's total in its own unit. */
const signalTotal = (signal, total) => (signal.unit === "seconds" ? seconds(total) : amount(total));
