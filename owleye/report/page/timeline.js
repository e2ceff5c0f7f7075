import { terms } from "./data.js";
import { classes, html, part, svg } from "./elements.js";
import { count, moment, nameOf, ZONE } from "./format.js";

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
function valueAxis(name, values) {
  const [low, high] = extent(values);
  if (low > high) return { title: "", ticks: [], place: () => 0.5 };
  if (low > 0 && high > 30 * low) {
    const place = (value) => scale(Math.log(low), Math.log(high))(Math.log(value));
    return { title: `${name} (log scale)`, ticks: [low, Math.sqrt(low * high), high], place };
  }
  const ends = [Math.min(low, 0), Math.max(high, 0)];
  return { title: name, ticks: [...new Set(ends)], place: scale(...ends) };
}

function drawDot(events, at, own, value, [cx, cy]) {
  const [from, to] = [events.sources, events.targets].map((ends) => events.nodes[ends[at]]);
  const kind = classes({
    telling: own === undefined || events.telling[at],
    received: own !== undefined && from.id !== own,
  });
  const title = `${moment(events.times[at])}: ${nameOf(from)} → ${nameOf(to)}${value === null ? "" : `, ${count(value)}`}`;
  return svg("circle", { class: kind, cx, cy, r: 3.5 }, svg("title", {}, title));
}

// The events at `places`, at the heights of their values in `column`.
function drawPanel(events, places, column, own, width) {
  const [first, last] = extent(events.times);
  const valueAt = (at) => column?.cells[at] ?? null;
  const axis = valueAxis(column?.name, places.map(valueAt));
  const [floor, right] = [FRAME.height - FRAME.bottom, width - FRAME.right];
  const x = (time) => FRAME.left + 6 + scale(first, last)(time) * (right - FRAME.left - 6);
  const y = (value) => floor - 6 - axis.place(value) * (floor - FRAME.top - 6);
  const rule = (kind, height) =>
    svg("line", { class: kind, x1: FRAME.left, x2: right, y1: height, y2: height });
  const label = (text, across, down, anchor) =>
    svg("text", { x: across, y: down, "text-anchor": anchor }, text);
  const date = (time, anchor) => label(moment(time), x(time), floor + 16, anchor);
  return svg(
    "svg",
    {
      viewBox: `0 0 ${width} ${FRAME.height}`,
      width,
      role: "img",
      "aria-label": `The ${terms.events} over time`,
    },
    label(axis.title, 0, 11, "start"),
    axis.ticks.map((tick) => [
      rule("grid", y(tick)),
      label(count(Number(tick.toPrecision(3))), FRAME.left - 6, y(tick) + 4, "end"),
    ]),
    rule("axis", floor),
    first < last ? [date(first, "start"), date(last, "end")] : date(first, "middle"),
    places.map((at) => drawDot(events, at, own, valueAt(at), [x(events.times[at]), y(valueAt(at))])),
  );
}

// `own` is the id of the node whose events these are, if they are one node's.
export function drawTimeline(events, own, room) {
  const timed = [...(events.times ?? []).keys()].filter((at) => events.times[at] !== null);
  if (!timed.length) return null;
  // Each currency is a column, and gets a panel of its own. So do the events that have no value.
  const byColumn = Map.groupBy(timed, (at) => events.values.find(({ cells }) => cells[at] !== null));
  const width = Math.min(Math.max(room, 340), 820);
  const panels = [...byColumn].map(([column, places]) => drawPanel(events, places, column, own, width));
  const key =
    own !== undefined &&
    `Filled dots were ${terms.sent} and hollow ones received. The most telling are orange.`;
  return part("timeline", "Timeline", ZONE, html("figure", {}, panels, html("figcaption", {}, key)));
}
