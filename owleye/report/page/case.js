import { download } from "./csv.js";
import { data, terms } from "./data.js";
import { drawNetwork } from "./drawing.js";
import { byId, fill, html, part } from "./elements.js";
import { capital, count, counted, nameOf } from "./format.js";
import { keyOf, sameCase } from "./rows.js";
import { drawHeading, drawLacking, drawReasons } from "./story.js";
import { drawEvents, drawNodes, eventRows, memberRows } from "./tables.js";
import { drawTimeline } from "./timeline.js";
import { Verdict } from "./verdict.js";
import { drawWorkings } from "./workings.js";

// Events that are asked of a server. A saved page gives what it has.
const FIRST_EVENTS = 300;
const MOST_SHOWN = 30_000;
const MOST_EXPORTED = 100_000;

const action = (caption, click) => html("button", { class: "action", click }, caption);

// Group numbers change, so a group's file is named after its first member.
function fileName(row, content) {
  const name = row.members ? `${row.title}-${row.members[0].id}` : row.id;
  return `${name.replace(/[^\p{L}\p{N}-]+/gu, "_").slice(-60)}-${content}.csv`;
}

// The open case, on the right.
export class CaseView {
  constructor(source, marks) {
    this.source = source;
    this.marks = marks;
    this.verdict = new Verdict(marks);
    this.requests = 0;
    this.groups = new Map();
  }

  // The heading and the buttons change at once, so that a mark can never go to the case before.
  open(row) {
    if (!sameCase(row, this.row)) {
      this.most = FIRST_EVENTS;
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

  // A group's members never change under the analyst's hands. If a new ranking has no such group, the
  // one that was shown stays.
  async fetch(row, most) {
    if (!row.members) return row.absent ? { row } : this.source.node(row.id, most);
    const found = await this.source.group(row.members[0].id, most);
    if (sameCase(found?.row, row)) this.groups.set(keyOf(row), found);
    const known = this.groups.get(keyOf(row)) ?? { row, nodes: row.members };
    return known === found ? found : { ...known, row: { ...known.row, number: undefined } };
  }

  async load() {
    const request = ++this.requests;
    if (!this.row) return;
    const found = await this.fetch(this.row, this.most);
    if (request !== this.requests) return;
    this.head(found.row ?? this.row, found.span);
    this.draw(found);
  }

  draw(found) {
    const [body, { row }] = [byId("case-body"), this];
    fill(byId("case-workings"), found.workings && drawWorkings(nameOf(row), found.workings));
    if (!found.events)
      return fill(body, row.members ? [drawReasons(found), this.drawNodes(found)] : drawLacking(row));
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
      const exported = () => download(fileName(row, "members"), memberRows(nodes, this.marks));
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
    const { row, events } = await this.fetch(this.row, MOST_EXPORTED);
    download(fileName(row, terms.events), eventRows(events));
  }
}
