import { fill, html } from "./elements.js";

const TEXT_ORDER = new Intl.Collator("en", { numeric: true });

function compare(one, other) {
  return typeof one === "string" ? TEXT_ORDER.compare(one, other) : one - other;
}

// A column has a `title`, a `key` to sort by, what to `draw` for a row, and perhaps a class `kind`.
// Numbers sort downwards first, unless the column is `rising`.
export class SortableTable {
  constructor(columns, decorate = () => ({})) {
    this.columns = columns;
    this.decorate = decorate;
    this.headings = columns.map((column) =>
      html(
        "th",
        { scope: "col", class: column.kind, click: () => this.sortBy(column) },
        html("button", {}, column.title),
      ),
    );
    this.body = html("tbody");
    this.element = html("table", {}, html("thead", {}, html("tr", {}, this.headings)), this.body);
  }

  // `this.rows` are then in the order that they are shown in.
  show(rows) {
    this.given = rows;
    this.rows = this.order ? this.sorted(rows) : rows;
    const cells = (row) => this.columns.map((column) => html("td", { class: column.kind }, column.draw(row)));
    fill(
      this.body,
      this.rows.map((row) => html("tr", this.decorate(row), cells(row))),
    );
    return this;
  }

  sortBy(column) {
    const numeric = column.kind?.includes("number") && !column.rising;
    this.descending = this.order === column ? !this.descending : Boolean(numeric);
    this.order = column;
    for (const heading of this.headings) heading.removeAttribute("aria-sort");
    this.headings[this.columns.indexOf(column)].setAttribute(
      "aria-sort",
      this.descending ? "descending" : "ascending",
    );
    this.show(this.given);
  }

  // Rows without a key come last, whichever the direction.
  sorted(rows) {
    const keyed = rows.map((row) => ({ row, key: this.order.key(row) ?? null }));
    const known = keyed.filter(({ key }) => key !== null);
    known.sort((one, other) => (this.descending ? -1 : 1) * compare(one.key, other.key));
    return [...known, ...keyed.filter(({ key }) => key === null)].map(({ row }) => row);
  }
}
