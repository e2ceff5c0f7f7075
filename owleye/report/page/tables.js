import { terms } from "./data.js";
import { classes, html } from "./elements.js";
import { capital, count, figures, moment, nameOf, ZONE } from "./format.js";
import { VERDICTS } from "./marks.js";
import { newBadge, nodeLink } from "./rows.js";
import { SortableTable } from "./table.js";

const PREVIOUS_RANK = {
  title: "Previous rank",
  kind: "number",
  rising: true,
  key: (node) => node.previousRank,
  draw: (node) => node.previousRank && count(node.previousRank),
};
const EXPORTED_CHANGES = [
  ["previous_rank", (node) => node.previousRank],
  ["new", (node) => node.rank && Number(node.new)],
];

const placesOf = (events) => [...events.sources.keys()];

const framed = (table) => html("div", { class: "scroll", tabindex: 0 }, table.element);

// A row of events is a place in their lists. `value` gives what an export holds.
function eventColumns(events) {
  const { nodes, times, relations } = events;
  const end = (title, places) => ({
    title,
    key: (at) => nameOf(nodes[places[at]]),
    draw: (at) => nodeLink(nodes[places[at]]),
    value: (at) => nodes[places[at]].id,
  });
  const text = (title, write) => ({ title, key: write, draw: write, value: write });
  const numbers = ({ name, cells }) => {
    const [write, value] = [figures(cells), (at) => cells[at]];
    return { title: name, kind: "number", key: value, draw: (at) => write(cells[at]), value };
  };
  return [
    times && { ...text(`time${ZONE}`, (at) => moment(times[at])), kind: "time", key: (at) => times[at] },
    end("from", events.sources),
    end("to", events.targets),
    relations && text("relation", (at) => relations[at]),
    ...events.values.map(numbers),
  ].filter(Boolean);
}

export function drawEvents(events) {
  const decorate = (at) => ({ class: classes({ telling: events.telling[at] }) });
  return framed(new SortableTable(eventColumns(events), decorate).show(placesOf(events)));
}

export function eventRows(events) {
  const columns = eventColumns(events);
  return [
    columns.map(({ title }) => title),
    ...placesOf(events).map((at) => columns.map(({ value }) => value(at))),
  ];
}

// `titles` head what each node sent and what it received.
export function drawNodes(nodes, marks, titles) {
  const traffic = (side, at) => ({
    title: capital(titles[at]),
    kind: "number",
    key: (node) => node[side].size,
    draw: (node) => node[side].text,
  });
  const columns = [
    {
      title: "Name",
      key: nameOf,
      draw: (node) => [
        nodeLink(node),
        node.type && html("small", {}, ` ${node.type}`),
        node.new && [" ", newBadge(node)],
      ],
    },
    {
      title: "Rank",
      kind: "number",
      rising: true,
      key: (node) => node.rank,
      draw: (node) =>
        node.rank && html("span", { class: classes({ flagged: node.flagged }) }, count(node.rank)),
    },
    ...(terms.previous ? [PREVIOUS_RANK] : []),
    ...(nodes[0].sent ? ["sent", "received"].map(traffic) : []),
    {
      title: "Mark",
      kind: "mark",
      key: (node) => marks.labelOf(node),
      draw: (node) => marks.buttons([node], nameOf(node)),
    },
  ];
  return framed(new SortableTable(columns).show(nodes));
}

export function memberRows(nodes, marks) {
  const traffic = (side) => {
    const names = new Set(nodes.flatMap((node) => Object.keys(node[side].totals)));
    return [
      [`${terms.events} ${side}`, (node) => node[side].count],
      ...[...names].map((name) => [`total ${name} ${side}`, (node) => node[side].totals[name]]),
    ];
  };
  const columns = [
    ["node", (node) => marks.source.savedName(node.id)],
    ["rank", (node) => node.rank],
    ...(terms.previous ? EXPORTED_CHANGES : []),
    ...(nodes[0].sent ? ["sent", "received"].flatMap(traffic) : []),
    ["label", (node) => VERDICTS[marks.labelOf(node)]],
    ["note", (node) => marks.noteOn([node])],
  ];
  return [columns.map(([title]) => title), ...nodes.map((node) => columns.map(([, value]) => value(node)))];
}
