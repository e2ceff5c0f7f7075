import { html, part, svg } from "./elements.js";
import { counted, percent, signed } from "./format.js";

const FULL_SHADE = 99;
const INPUTS = { attributes: "its columns", structure: "its links", events: "its events" };

function drawStrip(row) {
  const frame = { viewBox: `0 0 ${row.shades.length} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  const cells = row.shades.map(
    (shade, x) => shade && svg("rect", { x, width: 1, height: 1, opacity: shade / FULL_SHADE }),
  );
  return html(
    "div",
    { class: "strip", title: `${row.name}: ${counted(row.patterns, "pattern")}` },
    html("span", {}, row.name),
    svg("svg", frame, cells),
    html("span", { class: "number" }, percent(row.share)),
  );
}

function drawMap({ title, rows }) {
  const axes = ["dictionary ↓", "its patterns, first to last →", "share"].map((text) =>
    html("span", {}, text),
  );
  return html(
    "div",
    { class: "map" },
    html("h4", {}, title),
    html("div", { class: "strip axes" }, axes),
    rows.map(drawStrip),
  );
}

// A shade is the square root of a share.
function drawScale(strongest) {
  const steps = [0, 0.25, 0.5, 0.75, 1].map((shade) =>
    html(
      "span",
      {},
      svg("svg", { "aria-hidden": true }, svg("rect", { width: "100%", height: "100%", opacity: shade })),
      percent(strongest * shade ** 2),
    ),
  );
  return html("p", { class: "scale" }, "A cell's share of the attention:", steps);
}

export function drawWorkings(name, { shares, shifts, resembles, strongest, attention }) {
  const sources = Object.entries(shares).map(([input, share]) => `${percent(share)} from ${INPUTS[input]}`);
  const patterns = resembles.map(({ weight, node, label, dictionary }) =>
    html(
      "li",
      {},
      html("span", { class: "weight" }, percent(weight)),
      html("div", {}, node, html("small", {}, ` ${label}; ${dictionary}`)),
    ),
  );
  return [
    part(
      "resembles",
      `Patterns that ${name} resembles`,
      `its score comes ${sources.join(", ")}`,
      html("ul", {}, patterns),
      shifts.map(([dictionary, shift]) =>
        html("p", { class: "remark" }, `The cases in “${dictionary}” moved its score by ${signed(shift)}.`),
      ),
    ),
    part(
      "attention",
      `The attention of ${name}`,
      "",
      drawScale(strongest),
      html("div", { class: "maps" }, attention.map(drawMap)),
    ),
  ];
}
