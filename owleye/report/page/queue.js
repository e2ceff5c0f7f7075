import { terms } from "./data.js";
import { byId, classes, fill, html } from "./elements.js";
import { capital, count, counted, nameOf } from "./format.js";
import { VERDICTS } from "./marks.js";
import { keyOf, newBadge, nodesOf, previousRankOf, sameCase } from "./rows.js";
import { SortableTable } from "./table.js";

const MOST_MARKS = 2000; // that are listed at once; a search finds the others
const NAMED_MEMBERS = 3;

const rank = (row) => row.number ?? row.rank;

const titleOf = (row) =>
  row.members ? `${capital(row.title)} of ${count(row.members.length)}` : nameOf(row);

function drawTitle(row) {
  const names = row.members?.slice(0, NAMED_MEMBERS).map(nameOf).join(", ");
  return [
    html("button", { class: "name" }, titleOf(row)),
    newBadge(row),
    row.members && html("small", {}, names, row.members.length > NAMED_MEMBERS && ", …"),
    row.group && html("span", { class: "badge" }, `group ${count(row.group)}`),
    previousRankOf(row) && html("small", { class: "previous" }, previousRankOf(row)),
    row.labelled && html("small", {}, `labelled ${row.labelled}`),
  ];
}

// The lists on the left: the groups, the nodes, and the marks. `place` is the row that the analyst is at.
export class Queue {
  constructor(marks, { chosen, marked }) {
    this.marks = marks;
    this.chosen = chosen;
    this.lists = { groups: [], nodes: [] };
    this.places = {};
    this.matches = null;
    const verdict = (row) => marks.verdictOn(nodesOf(row));
    const columns = [
      {
        title: "Rank",
        kind: "rank number",
        rising: true,
        key: (row) => row.firstRank ?? rank(row),
        draw: (row) => rank(row) && count(rank(row)),
      },
      { title: "Name", kind: "title", key: titleOf, draw: drawTitle },
      { title: "Reason", kind: "reason", key: (row) => row.title, draw: (row) => this.drawReason(row) },
      {
        title: "Score",
        kind: "score number",
        key: (row) => row.score,
        draw: (row) => html("span", { class: classes({ flagged: row.flagged }) }, row.scoreText),
      },
      {
        title: "Mark",
        kind: "mark",
        key: verdict,
        draw: (row) => marks.buttons(nodesOf(row), titleOf(row), { toggle: (label) => marked(row, label) }),
      },
    ];
    const decorate = (row) => ({
      "aria-current": sameCase(row, this.place),
      click: () => this.choose(row, true),
    });
    this.table = new SortableTable(columns, decorate);
    fill(byId("rows"), this.table.element);
  }

  drawReason(row) {
    if (row.label !== undefined)
      return [
        html("b", {}, VERDICTS[this.marks.labelOf(row)] ?? "taken back"),
        row.absent && " (not in this graph)",
        row.note && `: ${row.note}`,
      ];
    return row.members ? row.text : row.title && [html("b", {}, row.title), `: ${row.text}`];
  }

  // The row that the analyst is at keeps its slot, and so do those just marked. The new ranking fills the others.
  update({ groups, nodes, totals, onlyNew }) {
    if (onlyNew !== this.onlyNew) [this.lists, this.places] = [{ groups: [], nodes: [] }, {}];
    [this.totals, this.onlyNew] = [totals, onlyNew];
    for (const [name, fresh] of Object.entries({ groups, nodes })) {
      const stays = (row) =>
        sameCase(row, this.places[name]?.row) || this.marks.verdictOn(nodesOf(row)) !== null;
      const kept = [...this.lists[name].entries()].filter(([, row]) => stays(row));
      const merged = [...fresh];
      const renewed = kept.map(([, row]) => {
        const at = merged.findIndex((other) => sameCase(row, other));
        const now = at < 0 ? { ...row, rank: undefined, number: undefined } : merged.splice(at, 1)[0];
        return { ...now, firstRank: row.firstRank ?? rank(row) }; // for a list that is sorted by rank
      });
      // What is left of a group that stays is no new case.
      const shown = new Set(renewed.flatMap(nodesOf).map((node) => node.id));
      this.lists[name] = merged.filter((row) => !nodesOf(row).every((node) => shown.has(node.id)));
      for (const [at, [slot]] of kept.entries()) this.lists[name].splice(slot, 0, renewed[at]);
    }
    this.tab ??= groups.length ? "groups" : "nodes";
    this.draw();
  }

  get wanted() {
    return byId("search").value.trim().toLowerCase();
  }

  // Each list has its own, and so has a search, which then leaves them as they were.
  get placeName() {
    return this.wanted ? "search" : this.tab;
  }

  get place() {
    return this.places[this.placeName]?.row;
  }

  // When a mark or a reload takes the current row out of the list, it stays below those left of the rows above it.
  get rows() {
    const [rows, place] = [this.rowsOf(this.tab), this.places[this.placeName]];
    if (!place || rows.some((row) => sameCase(row, place.row))) return rows;
    const above = new Set(place.above);
    return rows.toSpliced(rows.filter((row) => above.has(keyOf(row))).length, 0, place.row);
  }

  rowsOf(tab) {
    const listed = tab === "marks" ? [...this.marks.byId.values()].reverse() : this.lists[tab];
    const words = (row) => [row.title, row.text, row.note, ...nodesOf(row).map((node) => node.id)].join("\n");
    let rows = this.wanted ? listed.filter((row) => words(row).toLowerCase().includes(this.wanted)) : listed;
    if (this.wanted && this.matches && tab === "nodes") {
      const found = new Set(this.matches.rows.map((row) => row.id));
      rows = [...this.matches.rows, ...rows.filter((row) => !found.has(row.id))];
    }
    const show = byId("show").value;
    return show === "all" ? rows : rows.filter((row) => show === String(this.marks.verdictOn(nodesOf(row))));
  }

  draw() {
    const [rows, frame, before] = [this.rows, byId("rows"), this.current?.getBoundingClientRect().top];
    const [scrolled, focused] = [frame.scrollTop, frame.contains(document.activeElement)];
    this.table.show(this.tab === "marks" ? rows.slice(0, MOST_MARKS) : rows);
    frame.scrollTop = scrolled;
    if (this.current && before !== undefined)
      frame.scrollTop += this.current.getBoundingClientRect().top - before;
    if (focused) this.focus();
    byId("extent").textContent = this.describe(rows.length);
    const foundNothing = rows.length === 0 && this.wanted && this.tab !== "marks";
    byId("nothing").hidden = !foundNothing || this.onlyNew;
    if (terms.previous) {
      byId("nothing-new").hidden = !foundNothing || !this.onlyNew;
      byId("only-new").disabled = this.tab === "marks"; // a cleared node is not flagged, so it would vanish
    }
    byId("more").hidden = !this.hasMore;
    this.drawTabs();
  }

  drawTabs() {
    const counts = {
      groups: this.totals.groups,
      nodes: this.lists.nodes.length,
      marks: this.marks.byId.size,
    };
    for (const tab of byId("tabs").children) {
      tab.setAttribute("aria-selected", tab.dataset.tab === this.tab);
      tab.querySelector("small").textContent = count(counts[tab.dataset.tab]);
    }
  }

  describe(length) {
    const { totals, tab } = this;
    const which = this.onlyNew ? "new " : "";
    const of = (all) => `${count(length)} listed, of ${all}.`;
    if (this.wanted)
      return of(
        counted(
          Math.max(length, tab === "nodes" ? (this.matches?.total ?? 0) : 0),
          `${which}match`,
          `${which}matches`,
        ),
      );
    if (tab === "marks")
      return length > MOST_MARKS ? `${count(MOST_MARKS)} marks are listed; search for the others.` : "";
    if (tab === "groups" && this.onlyNew)
      return totals.groups
        ? of(`${counted(totals.groups, "group")} with new members`)
        : "No group has a new member.";
    if (tab === "groups") return length ? of(counted(totals.groups, "group")) : "No group was found.";
    const nodes = counted(totals.nodes, which + terms.node, which + terms.nodes);
    if (this.onlyNew) return totals.nodes ? of(nodes) : `No unmarked ${terms.node} is new.`;
    const news = terms.previous ? ` and ${count(totals.new)} new` : "";
    return of(`${nodes} with ${count(totals.flagged)} flagged${news}`);
  }

  get current() {
    return this.table.body.querySelector("[aria-current=true]");
  }

  get hasMore() {
    return !this.wanted && this.tab !== "marks" && this.lists[this.tab].length < this.totals[this.tab];
  }

  // At its last place, else its first unmarked row. With an empty list, no case is open.
  show(tab) {
    if (tab === "marks" && this.tab !== tab) delete this.places.marks;
    delete this.places.search;
    this.tab = tab;
    this.draw();
    const { rows } = this.table;
    const isOpen = (row) => this.wanted || this.marks.verdictOn(nodesOf(row)) === null;
    this.choose(rows.find((row) => sameCase(row, this.place)) ?? rows.find(isOpen) ?? rows[0], false);
  }

  // `matches` are the nodes whose ids fit. A search that ends goes back to the list where it began.
  showSearch(matches) {
    const began = this.searchedFrom ?? this.tab;
    [this.matches, this.searchedFrom] = [matches, matches && began];
    const forNodes = matches && began === "groups" && (matches.total > 0 || !this.rowsOf("groups").length);
    this.show(forNodes ? "nodes" : began);
  }

  showFiltered() {
    this.places = {};
    this.show(this.tab);
  }

  move(steps) {
    const { rows } = this.table;
    const at = rows.findIndex((row) => sameCase(row, this.place));
    if (!rows.length) return;
    this.choose(rows[Math.max(0, Math.min(at + steps, rows.length - 1))], false);
    this.focus();
  }

  choose(row, tapped) {
    this.point(row);
    this.chosen(row, tapped);
  }

  point(row) {
    const slot = this.table.rows.findIndex((other) => sameCase(other, row));
    this.places[this.placeName] = row && { row, above: this.table.rows.slice(0, slot).map(keyOf) };
    this.current?.setAttribute("aria-current", false);
    const element = this.table.body.rows[slot];
    element?.setAttribute("aria-current", true);
    if (!element) return;
    // Unlike scrollIntoView, this leaves the page itself where it is.
    const [outer, inner] = [byId("rows"), element].map((each) => each.getBoundingClientRect());
    const top = outer.top + this.table.element.tHead.offsetHeight;
    byId("rows").scrollTop += Math.min(inner.top - top, Math.max(inner.bottom - outer.bottom, 0));
  }

  focus() {
    this.current?.querySelector(".name").focus({ preventScroll: true });
  }
}
