// The report's times on a wall clock.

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
