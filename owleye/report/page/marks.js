// A mark is 1 (confirmed), 0 (cleared) or null. The cells come quoted and guarded against formulas.
class Marks {
  constructor(nodes, rows) {
    this.rows = rows;
    this.labels = nodes.map((node) => node.known);
    this.saved = [...this.labels];
  }

  toggle(place, label) {
    this.labels[place] = this.labels[place] === label ? null : label;
  }

  total(label) {
    return this.rows.otherCounts[label] + this.labels.filter((each) => each === label).length;
  }

  get unsaved() {
    return this.labels.some((label, place) => label !== this.saved[place]);
  }

  save() {
    const listed = this.labels.map((label, place) => (label === null ? "" : `${this.rows.cells[place]},${label}\n`));
    // Without the byte order mark, Excel misreads ids that are not ASCII.
    const file = new Blob(["\ufeffnode,label\n", ...listed, this.rows.otherRows], { type: "text/csv" });
    html("a", { href: URL.createObjectURL(file), download: "known.csv" }).click();
    this.saved = [...this.labels];
  }
}
