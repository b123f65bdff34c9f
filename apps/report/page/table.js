// A sortable table. A column has a `title`, a `value` to sort by, and a `show` that draws the value or the row.

class Table {
  constructor(section, columns, { first = 10, onpick, empty = "", onsort } = {}) {
    Object.assign(this, { columns, first, onpick, rows: [], order: null });
    this.headings = columns.map((column) => {
      const onclick = () => {
        this.sortBy(column);
        onsort?.();
      };
      return el(column.text ? "th.text" : "th", { title: column.help ?? "" }, el("button", { onclick }, column.title));
    });
    this.body = el("tbody");
    this.more = el("div");
    this.empty = el("p.quiet.empty", {}, empty);
    section.append(el("div.table", {}, el("table", {}, el("thead", {}, el("tr", {}, this.headings)), this.body)),
                   this.empty, this.more);
  }

  sortBy(column) {
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : column.text ? 1 : -1 };
    this.headings.forEach((heading, i) => {
      heading.ariaSort = this.columns[i] !== column ? null : this.order.sign > 0 ? "ascending" : "descending";
    });
    this.show(this.rows);
  }

  /** `rows` in the order that the reader chose. What was not measured comes last either way. */
  sorted(rows) {
    if (!this.order) return rows;
    const { column, sign } = this.order;
    const compare = (a, b) => (typeof a === "string" ? naturalOrder(a, b) : a - b);
    return [...rows].sort((a, b) => {
      const [x, y] = [column.value(a), column.value(b)];
      return (x == null) - (y == null) || (x == null ? 0 : sign * compare(x, y));
    });
  }

  show(rows) {
    this.rows = rows;
    this.body.replaceChildren();
    this.more.replaceChildren(showSome(this.body, this.sorted(rows), this.first, (row) => this.line(row)));
    this.empty.hidden = rows.length > 0;
  }

  line(row) {
    const cells = this.columns.map((column) =>
      el(column.text ? "td.text" : "td", {}, (column.show ?? orDash(String))(column.value(row), row)));
    if (!this.onpick) return el("tr", {}, cells);
    // A handler that returned false would cancel the key, Tab included.
    const onkeydown = (event) => {
      if (event.key === "Enter") this.onpick(row);
    };
    return el("tr.pickable", { tabIndex: 0, onclick: () => this.onpick(row), onkeydown }, cells);
  }
}

/** A value with a bar beside it, which is full at `most`. */
const withBar = (format, most) => (value) => {
  const bar = el("span.bar");
  bar.style.width = `${(100 * (value ?? 0)) / (most || 1)}%`;
  return [format(value), el("span.track", {}, bar)];
};
