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

const clock = {
  local: false,

  /** The zone's offset where the report starts. It holds throughout, so that the axis never jumps. */
  offsetMinutes() {
    return this.local ? -new Date(Number(origin / 1000000n)).getTimezoneOffset() : 0;
  },

  zone() {
    const minutes = this.offsetMinutes();
    if (minutes === 0) return "UTC";
    return `UTC${minutes < 0 ? "\u2212" : "+"}${new Date(Math.abs(minutes) * 60e3).toISOString().slice(11, 16)}`;
  },

  /** Nanoseconds on the wall clock, as a BigInt. */
  wall(time) {
    return origin + BigInt(Math.round(time)) + BigInt(this.offsetMinutes()) * 60000000000n;
  },

  date(time) {
    return new Date(Number(this.wall(time) / 1000000n)).toISOString().slice(0, 10);
  },

  /** "03:12:07.123456", with `digits` decimals. */
  time(time, digits = 6) {
    const wall = this.wall(time);
    const fraction = String(((wall % 1000000000n) + 1000000000n) % 1000000000n).padStart(9, "0");
    const whole = new Date(Number(wall / 1000000n)).toISOString().slice(11, 19);
    return digits === 0 ? whole : `${whole}.${fraction.slice(0, digits)}`;
  },

  full(time, digits = 6) {
    return `${this.date(time)} ${this.time(time, digits)} ${this.zone()}`;
  },

  /** With its date only if the report covers several. */
  brief(time) {
    return this.date(0) === this.date(report.length) ? this.time(time) : `${this.date(time)} ${this.time(time)}`;
  },
};

/** How long an episode lasted, as far as the samples can tell. */
function episodeLength(episode) {
  if (episode.brief) return `at most ${duration(episode.length)}`;
  return `${episode.ongoing || episode.startUnseen ? "at least " : ""}${duration(episode.length)}`;
}
