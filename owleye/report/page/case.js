import { download } from "./csv.js";
import { data, terms } from "./data.js";
import { drawNetwork } from "./drawing.js";
import { byId, classes, fill, html, part } from "./elements.js";
import { capital, count, counted, moment, nameOf, percent, signed } from "./format.js";
import { groupLink, sameCase } from "./rows.js";
import { drawEvents, drawNodes, eventRows, memberRows } from "./tables.js";
import { drawTimeline } from "./timeline.js";
import { Verdict } from "./verdict.js";
import { drawWorkings } from "./workings.js";

// Events that are asked of a server. A saved page gives what it has.
const FIRST_EVENTS = 300;
const MOST_SHOWN = 30_000;
const MOST_EXPORTED = 100_000;

const item = (figure, ...content) =>
  html("li", {}, html("span", { class: "weight" }, figure), html("div", {}, content));

const action = (caption, click) => html("button", { class: "action", click }, caption);

function drawHeading(row, span) {
  if (row.members) {
    const period = span && [...new Set(span.map(moment))].join(" to ");
    const facts = [counted(row.members.length, "member"), `mean score ${row.scoreText}`, period];
    const title = row.number ? `Group ${count(row.number)}: ${row.title}` : `Former group: ${row.title}`;
    return [html("h2", {}, title), html("p", {}, facts.filter(Boolean).join(" · "))];
  }
  const facts = [
    row.type,
    row.rank && `rank ${count(row.rank)} of ${count(terms.listed)}`,
    row.scoreText && `score ${row.scoreText}`,
    row.labelled && `labelled ${row.labelled}`,
  ];
  const badge =
    row.rank &&
    html(
      "span",
      { class: classes({ badge: true, flagged: row.flagged }) },
      row.flagged ? "flagged" : "not flagged",
    );
  return [
    html("h2", {}, nameOf(row)),
    html("p", {}, badge, groupLink(row), facts.filter(Boolean).join(" · ")),
  ];
}

function drawReasons({ row, reasons, contributions }) {
  if (row.members)
    return part("reasons", "What its members did", "", html("p", { class: "summary" }, row.text));
  if (!reasons) return html("p", { class: "part" }, "Its type is not ranked, so it has no score.");
  const told = reasons.map(({ weight, title, text }) =>
    item(percent(weight), html("b", {}, title), `: ${text}`),
  );
  const moved = contributions.map(([text, shift]) => item(signed(shift), text));
  return [
    part(
      "reasons",
      row.flagged ? "Why it stands out" : "Its least usual side",
      "with each reason's share of the score",
      html("ul", {}, told),
    ),
    moved.length > 0 &&
      part(
        "contributions",
        "What the marks made count",
        "with the change in its score",
        html("ul", {}, moved),
      ),
  ];
}

function drawLacking(row) {
  if (row.absent)
    return html("p", { class: "part" }, "It is not in this graph. Its mark is kept for others.");
  const [explain, review] = ["owleye explain GRAPH ID", "owleye review GRAPH"].map((text) =>
    html("code", {}, text),
  );
  return html(
    "p",
    { class: "part lacking" },
    "This saved page does not hold its case. To see it, run ",
    explain,
    " or ",
    review,
    ".",
  );
}

// The open case, on the right.
export class CaseView {
  constructor(source, marks) {
    this.source = source;
    this.marks = marks;
    this.verdict = new Verdict(marks);
    this.requests = 0;
  }

  // The heading and the buttons change at once, so that a mark can never go to the case before.
  open(row) {
    if (!sameCase(row, this.row)) {
      this.most = FIRST_EVENTS;
      this.found = null;
      fill(byId("case-body"));
      fill(byId("case-workings"));
    }
    this.head(row);
    return this.load();
  }

  head(row, span) {
    this.row = row;
    byId("case").hidden = !row;
    this.verdict.open(row);
    if (row) fill(byId("case-title"), drawHeading(row, span));
  }

  fetch(most) {
    return this.row.members ? this.source.group(this.row.members, most) : this.source.node(this.row.id, most);
  }

  async load() {
    const request = ++this.requests;
    if (!this.row) return;
    const found = this.row.absent ? {} : await this.fetch(this.most);
    if (request !== this.requests) return;
    // A group ends when its members are cleared. What was shown stays, and so does the way to undo that.
    if (found) this.found = found;
    this.head(found ? (found.row ?? this.row) : { ...this.row, number: undefined }, this.found?.span);
    if (found) this.draw(found);
  }

  draw(found) {
    const [body, { row }] = [byId("case-body"), this];
    fill(byId("case-workings"), found.workings && drawWorkings(nameOf(row), found.workings));
    if (!found.events) return fill(body, drawLacking(row));
    const room = body.clientWidth || innerWidth - 40;
    fill(
      body,
      drawReasons(found),
      drawNetwork(found.drawing, Boolean(row.members), room),
      this.drawNodes(found),
      drawTimeline(found.events, row.id, room),
      this.drawEvents(found.events),
    );
  }

  drawNodes({ row, nodes, neighbours }) {
    if (row.members) {
      const exported = () => download(`group-${row.number}-members.csv`, memberRows(nodes, this.marks));
      const table = drawNodes(nodes, this.marks, [terms.sent, "received"]);
      return part(
        "nodes",
        "Members",
        nodes[0].sent && `with their part in the group's ${terms.events}`,
        table,
        action("Export members as CSV", exported),
      );
    }
    const some = nodes.length < neighbours.total;
    const remark = `${counted(neighbours.total, "neighbour")}, ${count(neighbours.flagged)} of them flagged`;
    const table =
      nodes.length > 0 && drawNodes(nodes, this.marks, [`${terms.sent} to it`, "received from it"]);
    return part(
      "nodes",
      "Neighbours",
      some ? `${remark}; the ${count(nodes.length)} highest are listed` : remark,
      table,
      some && this.more(),
    );
  }

  drawEvents(events) {
    const [listed, { total }] = [events.sources.length, events];
    if (!total) return null;
    const which = events.values.length ? "the most telling and the largest" : "some";
    const remark = listed < total ? `${count(listed)} of ${count(total)}: ${which}` : count(total);
    const exported = data.served ? Math.min(total, MOST_EXPORTED) : listed;
    const caption = `Export ${exported < total ? `these ${count(exported)} ` : ""}${terms.events} as CSV`;
    const exporting = action(caption, () => this.exportEvents());
    return part(
      "events",
      capital(terms.events),
      remark,
      drawEvents(events),
      exporting,
      listed < total && this.more(),
    );
  }

  more() {
    if (!data.served) return html("small", {}, html("code", {}, "owleye review"), " lists more.");
    const showMore = () => {
      this.most *= 10;
      return this.load();
    };
    return this.most < MOST_SHOWN && action("Show more", showMore);
  }

  async exportEvents() {
    const { row, events } = (await this.fetch(MOST_EXPORTED)) ?? this.found;
    const name = row.members ? `group-${row.number}` : row.id.replace(/[^\p{L}\p{N}-]+/gu, "_").slice(-60);
    download(`${name}-${terms.events}.csv`, eventRows(events));
  }
}
