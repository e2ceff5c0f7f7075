import { terms } from "./data.js";
import { classes, html, part, svg } from "./elements.js";
import { count, counted, nameOf, shortened } from "./format.js";

// In pixels.
const RADIUS = 7;
const LETTER = 6.6;
const LINE = 14;
const ROW = 34;
const BEND = 9;

const MOST_LETTERS = 18;
const MOST_LABELS = 30;
const PLACES_ALONG = [0.5, 0.35, 0.65, 0.22, 0.78];

const between = (one, other, share) => [0, 1].map((axis) => one[axis] + share * (other[axis] - one[axis]));

// The curve from one dot to another. Arrows that go both ways bend apart.
function route(from, to, bent) {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const [alongX, alongY] = [0, 1].map((axis) => (to[axis] - from[axis]) / length);
  const [x, y] = between(from, to, 0.5);
  const control = bent ? [x + 2 * BEND * alongY, y - 2 * BEND * alongX] : [x, y];
  const [start, end] = [from, to].map((point) => between(point, control, (2 * (RADIUS + 2)) / length));
  const at = (share) => between(between(start, control, share), between(control, end, share), share);
  return { path: `M${start} Q${control} ${end}`, at };
}

// Claims room for a text at the first of `points` where it covers no other.
function claim(boxes, points, text) {
  const width = LETTER * text.length;
  const free = ([x, y]) =>
    boxes.every((box) => Math.abs(box.x - x) > (box.width + width) / 2 || Math.abs(box.y - y) > LINE);
  const point = points.find(free);
  if (point) boxes.push({ x: point[0], y: point[1], width });
  return point;
}

function drawArrows({ arrows, nodes, directed }, points, boxes) {
  const pairs = new Set(arrows.map((arrow) => `${arrow.from} ${arrow.to}`));
  const degree = (node) => arrows.filter(({ from, to }) => from === node || to === node).length;
  const lines = [];
  const labels = [];
  for (const arrow of [...arrows].sort(
    (one, other) => other.telling - one.telling || other.weight - one.weight,
  )) {
    const { path, at } = route(points[arrow.from], points[arrow.to], pairs.has(`${arrow.to} ${arrow.from}`));
    const kind = arrow.telling ? "telling" : "plain";
    const head = directed ? `url(#head-${kind})` : undefined;
    const title =
      arrow.title &&
      svg("title", {}, `${nameOf(nodes[arrow.from])} → ${nameOf(nodes[arrow.to])}: ${arrow.title}`);
    const width = 0.9 + (arrows.length > 40 ? 0.4 : 1.6) * Math.sqrt(arrow.weight);
    lines.unshift(
      svg("path", { class: `arrow ${kind}`, d: path, "marker-end": head, "stroke-width": width }, title),
    );
    // Arrows lie further apart near the end that has fewer of them.
    const nearer = 0.2 * Math.sign(degree(arrow.from) - degree(arrow.to));
    const places = [0.5 + nearer, ...PLACES_ALONG].map(at);
    const point = arrow.label && labels.length < MOST_LABELS && claim(boxes, places, arrow.label);
    if (point) labels.push(svg("text", { class: "amount", x: point[0], y: point[1] + 4 }, arrow.label));
  }
  return { lines, labels };
}

function drawDot(node, [x, y], label, rows) {
  // A name goes outwards from the middle, and above a dot that has neighbours on both sides.
  const side = Math.abs(node.x - 0.5) < 0.02 ? 0 : Math.sign(node.x - 0.5);
  const below = !rows && node.y > 0.9;
  const place = { x: x + side * (RADIUS + 5), y: side ? y + 4 : y + (below ? 21 : -12) };
  return svg(
    "g",
    {
      class: classes({ dot: true, member: node.member, flagged: node.flagged, pooled: node.pooled }),
      "data-node": node.id,
    },
    svg("title", {}, nameOf(node), node.rank && `, rank ${count(node.rank)}`),
    svg("circle", { cx: x, cy: y, r: RADIUS }),
    svg("text", { ...place, "text-anchor": ["end", "middle", "start"][side + 1] }, label),
  );
}

function drawHead(kind) {
  const marker = { id: `head-${kind}`, viewBox: "0 0 8 8", refX: 7, refY: 4, orient: "auto" };
  const size = { markerUnits: "userSpaceOnUse", markerWidth: 9, markerHeight: 9 };
  return svg("marker", { ...marker, ...size }, svg("path", { class: kind, d: "M0 0 8 4 0 8z" }));
}

function drawKey(drawing, isGroup, labelled) {
  const others = drawing.nodes.filter((node) => !node.member);
  const key = (kind, text) => html("span", { class: `key ${kind}` }, text);
  return html(
    "figcaption",
    {},
    key("member", isGroup ? "member" : `this ${terms.node}`),
    others.some((node) => node.flagged) && key("flagged", "flagged"),
    others.some((node) => !node.flagged) && key("other", "other"),
    drawing.directed && `An arrow sums the ${terms.events} between its ends, with their count in brackets. `,
    drawing.directed &&
      labelled < drawing.arrows.length &&
      `Some have no room for a figure; the table has them all. `,
    drawing.left > 0 && `The highest-scoring are drawn, and ${counted(drawing.left, "other")} left out.`,
  );
}

export function drawNetwork(drawing, isGroup, room) {
  const { nodes, rows } = drawing;
  if (nodes.length < 2) return null;
  const width = Math.min(Math.max(room, 470), 820);
  const short = shortened(nodes.map(nameOf), width < 600 ? 12 : MOST_LETTERS);
  const names = nodes.map((node, at) => (node.pooled ? node.name : short[at]));
  const margin = Math.min(LETTER * Math.max(...names.map((name) => name.length)) + 2 * RADIUS + 8, width / 3);
  const height = rows ? Math.max(rows * ROW, 110) : Math.min(170 + 18 * nodes.length, 420);
  const span = rows ? width - 2 * margin : Math.min(width - 2 * margin, 1.5 * height);
  const points = nodes.map(({ x, y }) => [
    width / 2 + (x - 0.5) * span,
    rows ? 8 + y * (height - 8) : 28 + y * (height - 56),
  ]);
  const boxes = points.flatMap(([x, y], at) => [
    { x, y, width: 4 * RADIUS },
    { x, y: y - 16, width: Math.abs(nodes[at].x - 0.5) < 0.02 ? LETTER * names[at].length : 0 },
  ]);
  const { lines, labels } = drawArrows(drawing, points, boxes);
  const title = drawing.directed
    ? `Who ${terms.sent === "paid" ? "paid" : "sent to"} whom`
    : "Who is linked to whom";
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, role: "img", "aria-label": title },
    svg("defs", {}, ["telling", "plain"].map(drawHead)),
    lines,
    nodes.map((node, at) => drawDot(node, points[at], names[at], rows)),
    labels,
  );
  return part("drawing", title, "", html("figure", {}, picture, drawKey(drawing, isGroup, labels.length)));
}
