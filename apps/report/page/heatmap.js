// A cell for each port: hosts down, rails across, in as many blocks side by side as there is room for.

const HEAT_COLOURS = {
  worse: [[234, 238, 242], [253, 212, 158], [241, 105, 19], [153, 27, 27]],
  better: [[234, 238, 242], [191, 219, 254], [59, 130, 246], [30, 58, 138]],
};

/** `heat` goes from -1, the best, to 1, the worst. */
function heatColour(heat) {
  const ramp = heat < 0 ? HEAT_COLOURS.better : HEAT_COLOURS.worse;
  const at = Math.min(1, Math.abs(heat)) * (ramp.length - 1);
  const i = Math.min(ramp.length - 2, Math.floor(at));
  return `rgb(${ramp[i].map((from, part) => Math.round(from + (ramp[i + 1][part] - from) * (at - i)))})`;
}

/**
 * A port has `host`, `label`, `rail` (an index into `rails`) and perhaps `mark`, which names its finding. A measure has
 * `title`, `help`, `text(port)`, `brief(port)`, `heat(port)`, which is null if unmeasured, and `ends`: [heat, label] of
 * its legend. `first` is the one to open on.
 */
class HeatMap {
  /** Such a cell has room for its value. */
  static WIDE_CELL = 72;

  constructor(section, { ports, rails, measures, first, onpick }) {
    Object.assign(this, { rails, onpick, cells: new Map() });
    this.hosts = [...groupBy(ports, (port) => port.host)].sort(([a], [b]) => naturalOrder(a, b));
    this.blocks = el("div.blocks");
    this.scale = el("div.scale");
    this.pointed = el("p.pointed", { ariaLive: "polite" });
    const choice = el("select", { id: "measure", ariaLabel: "What the colours show" },
                      measures.map(({ title }) => new Option(title, title)));
    choice.value = first.title;
    choice.onchange = () => this.paint(measures[choice.selectedIndex]);
    section.querySelector(".toolbar").append(el("span.controls", {}, choice));
    section.append(this.scale, this.blocks, this.pointed);

    const portOf = (event) => this.cells.get(event.target);
    this.blocks.onpointerover = (event) => this.point(portOf(event));
    this.blocks.onpointerleave = () => this.point(this.cells.get(document.activeElement));
    this.blocks.addEventListener("focusin", (event) => this.point(portOf(event)));
    this.blocks.addEventListener("click", (event) => portOf(event) && onpick?.(portOf(event)));
    this.blocks.addEventListener("keydown", (event) => this.press(event));
    this.measure = first;
    this.layOut();
    addEventListener("resize", () => this.blocks.clientWidth !== this.width && this.layOut());
  }

  layOut() {
    const LETTER = 6.7;
    const BOLD_LETTER = 7.6;
    const GAP = 14;
    this.width = this.blocks.clientWidth;
    const hostName = shortener(this.hosts.map(([host]) => host), 10);
    const names = Math.min(24, highest(this.hosts, ([host]) => hostName(host).length)) * BOLD_LETTER + 4;
    const widthOf = (cell) => names + this.rails.length * cell + GAP;
    const across = (cell) => Math.max(1, Math.floor((this.width + GAP) / widthOf(cell)));
    // The largest cells with which the map is still about half a screen high.
    const cell = [HeatMap.WIDE_CELL, 26, 20, 16, 13].find((one) =>
      widthOf(one) <= this.width + GAP && this.hosts.length / across(one) <= 420 / Math.min(one, 26)) ?? 11;
    const down = Math.max(8, Math.ceil(this.hosts.length / across(cell)));
    const railName = shortener(this.rails, Math.floor(cell / LETTER));
    const upright = this.rails.every((rail) => railName(rail).length * LETTER <= cell + 1);
    const sizes = { names, cell, row: Math.max(13, Math.min(cell, 26)) };
    for (const [name, pixels] of Object.entries(sizes)) this.blocks.style.setProperty(`--${name}`, `${pixels}px`);

    this.labelled = cell === HeatMap.WIDE_CELL;
    this.cells.clear();
    this.grid = this.hosts.map(([, ports]) => this.rails.map((_, rail) => {
      const port = ports.find((one) => one.rail === rail);
      if (!port) return el("td.absent");
      const node = el(port.mark ? "td.cell.marked" : "td.cell", { tabIndex: -1 });
      this.cells.set(node, port);
      return node;
    }));
    const blocks = [];
    for (let first = 0; first < this.hosts.length; first += down) {
      const heads = this.rails.map((rail) =>
        el(upright ? "th" : "th.turned", { title: rail, scope: "col" }, el("span", {}, railName(rail))));
      const rows = this.hosts.slice(first, first + down).map(([host, ports], i) =>
        el("tr", {}, el(ports.some(({ mark }) => mark) ? "th.marked" : "th", { scope: "row" },
                        clipped(hostName(host), host)), this.grid[first + i]));
      blocks.push(el("table", { role: "grid" }, el("tr", {}, el("td"), heads), rows));
    }
    this.blocks.replaceChildren(...blocks);
    this.paint(this.measure);
  }

  paint(measure) {
    this.measure = measure;
    let [hottest, most, unmeasured] = [null, -1, false];
    for (const [node, port] of this.cells) {
      const heat = measure.heat(port);
      node.classList.toggle("unmeasured", heat === null);
      node.style.backgroundColor = heat === null ? "" : heatColour(heat);
      node.ariaLabel = `${port.label}: ${measure.text(port)}`;
      node.textContent = this.labelled && heat !== null ? measure.brief(port) : "";
      node.classList.toggle("dark", Math.abs(heat) > 0.6);
      node.tabIndex = -1;
      unmeasured ||= heat === null;
      if (Math.abs(heat) > most) [hottest, most] = [node, Math.abs(heat)];
    }
    // The map is one stop for Tab. The arrow keys move within it.
    this.stop = Object.assign(hottest, { tabIndex: 0 });
    this.worst = most > 0 ? this.cells.get(hottest) : null;

    const [[from, low], [to, high]] = measure.ends;
    const ramp = el("span.ramp");
    const colours = Array.from({ length: 7 }, (_, i) => heatColour(from + ((to - from) * i) / 6));
    ramp.style.background = `linear-gradient(to right, ${colours})`;
    const marked = [...this.cells.values()].some(({ mark }) => mark);
    this.scale.replaceChildren(el("span.quiet", {}, measure.help), el("span", {}, low, ramp, high),
      el("span", { hidden: !marked }, el("span.swatch.marked"), "has a finding"),
      el("span", { hidden: !unmeasured }, el("span.swatch.unmeasured"), "not measured"));
    this.point(null);
  }

  point(pointed) {
    const port = pointed ?? this.worst;
    if (!port) return this.pointed.replaceChildren("No port stands out.");
    return this.pointed.replaceChildren(pointed ? "" : "Darkest: ", el("b", {}, port.label),
                                        `: ${this.measure.text(port)} `, port.mark ? causeChip(port.mark) : "");
  }

  press(event) {
    if (event.key === "Enter") this.onpick?.(this.cells.get(event.target));
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move || event.altKey) return;
    event.preventDefault();
    let row = this.grid.findIndex((cells) => cells.includes(event.target));
    let column = this.grid[row].indexOf(event.target);
    let next;
    do next = this.grid[(row += move[0])]?.[(column += move[1])];
    while (next && !this.cells.has(next));
    if (!next) return;
    this.stop.tabIndex = -1;
    this.stop = Object.assign(next, { tabIndex: 0 });
    next.focus();
  }
}
