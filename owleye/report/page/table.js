// A node's place is its position in `nodes` and `rows`, whatever order the table shows.
class NodeTable {
  constructor(nodes, marks) {
    this.nodes = nodes;
    this.marks = marks;
    this.body = byId("nodes").tBodies[0];
    this.rows = [...this.body.rows];
    this.rows.forEach((row, place) => (row.dataset.place = place));
  }

  get visible() {
    return [...this.body.rows].filter((row) => !row.hidden).map((row) => Number(row.dataset.place));
  }

  select(place) {
    this.selected = place;
    this.rows.forEach((row, at) => {
      row.setAttribute("aria-current", at === place);
      // Tab visits one row, and the arrow keys the others.
      for (const button of row.querySelectorAll("button")) button.tabIndex = at === place ? 0 : -1;
    });
    showDetail(this.nodes[place]);
    this.showMarks();
    this.reveal(this.rows[place]);
  }

  // Unlike scrollIntoView, this leaves the page itself where it is.
  reveal(row) {
    if (row.hidden) return;
    const frame = this.body.closest(".scroll");
    const [outer, inner] = [frame, row].map((element) => element.getBoundingClientRect());
    const top = outer.top + byId("nodes").tHead.offsetHeight;
    frame.scrollTop += Math.min(inner.top - top, Math.max(inner.bottom - outer.bottom, 0));
  }

  move(steps) {
    const visible = this.visible;
    if (!visible.length) return;
    this.select(visible[Math.max(0, Math.min(visible.indexOf(this.selected) + steps, visible.length - 1))]);
    this.rows[this.selected].querySelector(".name").focus({ preventScroll: true });
  }

  mark(label) {
    this.marks.toggle(this.selected, label);
    this.showMarks();
  }

  showMarks() {
    const { marks } = this;
    const press = (area, place) => {
      for (const button of area.querySelectorAll("[data-mark]"))
        button.setAttribute("aria-pressed", marks.labels[place] === Number(button.dataset.mark));
    };
    this.rows.forEach(press);
    press(byId("detail"), this.selected);
    const [cleared, confirmed] = [marks.total(0), marks.total(1)];
    byId("tally").textContent = `${count(confirmed)} confirmed, ${count(cleared)} cleared${marks.unsaved ? ", not saved yet" : ""}`;
    byId("save").disabled = cleared + confirmed === 0;
  }

  sort(heading) {
    const { order } = heading.querySelector("button").dataset;
    const before = heading.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : ["score", "degree"].includes(order);
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keys = this.nodes.map((node, place) => {
      const mark = [1, 0, null].indexOf(this.marks.labels[place]);
      const reason = node.known === null ? node.reasons[0].kind : "";
      return { ...node, reason, degree: node.around.degree, mark }[order];
    });
    const compare = typeof keys[0] === "string" ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    const places = [...keys.keys()].sort((a, b) => (descending ? -1 : 1) * compare(keys[a], keys[b]));
    for (const place of places) this.body.append(this.rows[place]);
    this.body.closest(".scroll").scrollTop = 0;
  }

  filter(text, mark) {
    this.nodes.forEach((node, place) => {
      const words = [node.name, ...node.reasons.flatMap((reason) => [reason.kind, reason.text])].join("\n");
      const wanted = mark === "all" || mark === String(this.marks.labels[place]);
      this.rows[place].hidden = !wanted || !words.toLowerCase().includes(text.trim().toLowerCase());
    });
    const visible = this.visible;
    byId("nothing").hidden = visible.length > 0;
    if (visible.length && !visible.includes(this.selected)) this.select(visible[0]);
  }
}
