import { terms } from "./data.js";
import { classes, html, part, svg } from "./elements.js";
import { count, moment, nameOf } from "./format.js";

const FRAME = { height: 150, left: 70, right: 14, top: 22, bottom: 24 }; // pixels

function extent(numbers) {
  const known = numbers.filter((number) => number !== null);
  return [
    known.reduce((a, b) => Math.min(a, b), Infinity),
    known.reduce((a, b) => Math.max(a, b), -Infinity),
  ];
}

const scale = (low, high) => (number) => (high > low ? (number - low) / (high - low) : 0.5);

// Amounts that differ widely go on a logarithmic axis, and others on one that starts at 0.
function valueAxis(column) {
  const [low, high] = extent(column?.cells ?? []);
  if (low > high) return { title: "", ticks: [], place: () => 0.5 };
  if (low > 0 && high > 30 * low) {
    const place = (value) => scale(Math.log(low), Math.log(high))(Math.log(value));
    return { title: `${column.name} (log scale)`, ticks: [low, Math.sqrt(low * high), high], place };
  }
  const ends = [Math.min(low, 0), Math.max(high, 0)];
  return { title: column.name, ticks: [...new Set(ends)], place: scale(...ends) };
}

// `own` is the id of the node whose events these are, if they are one node's.
export function drawTimeline(events, own, room) {
  const { times, nodes, sources, targets, telling } = events;
  const [first, last] = extent(times ?? []);
  if (first > last) return null;
  const width = Math.min(Math.max(room, 340), 820);
  const column = events.values.find(({ cells }) => cells.some((cell) => cell !== null));
  const axis = valueAxis(column);
  const floor = FRAME.height - FRAME.bottom;
  const x = (time) => FRAME.left + 6 + scale(first, last)(time) * (width - FRAME.left - FRAME.right - 6);
  const y = (value) => (value === null ? floor : floor - 6 - axis.place(value) * (floor - FRAME.top - 6));

  const dot = (time, at) => {
    const [from, to, value] = [nodes[sources[at]], nodes[targets[at]], column ? column.cells[at] : 0];
    const kind = classes({
      telling: own === undefined || telling[at],
      received: own !== undefined && from.id !== own,
    });
    const title = svg(
      "title",
      {},
      `${moment(time)}: ${nameOf(from)} → ${nameOf(to)}`,
      column && value !== null && `, ${count(value)}`,
    );
    return svg("circle", { class: kind, cx: x(time), cy: y(value), r: 3.5 }, title);
  };
  const grid = axis.ticks.map((tick) => [
    svg("line", { class: "grid", x1: FRAME.left, x2: width - FRAME.right, y1: y(tick), y2: y(tick) }),
    svg(
      "text",
      { x: FRAME.left - 6, y: y(tick) + 4, "text-anchor": "end" },
      count(Number(tick.toPrecision(3))),
    ),
  ]);
  const ends =
    first < last
      ? [
          [first, "start"],
          [last, "end"],
        ]
      : [[first, "middle"]];
  const picture = svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${FRAME.height}`,
      width,
      role: "img",
      "aria-label": `The ${terms.events} over time`,
    },
    svg("text", { x: 0, y: 11 }, axis.title),
    grid,
    svg("line", { class: "axis", x1: FRAME.left, x2: width - FRAME.right, y1: floor, y2: floor }),
    ends.map(([time, anchor]) =>
      svg("text", { x: x(time), y: floor + 16, "text-anchor": anchor }, moment(time)),
    ),
    times.map((time, at) => time !== null && dot(time, at)),
  );
  const key =
    own !== undefined &&
    `Filled dots were ${terms.sent} and hollow ones received. The most telling are orange.`;
  return part(
    "timeline",
    "Timeline",
    terms.seconds === null ? "" : "UTC",
    html("figure", {}, picture, html("figcaption", {}, key)),
  );
}
