const part = (title, note, ...content) =>
  html("div", { class: "part" }, html("h3", {}, title, " ", html("small", {}, note)), ...content);

const item = (figure, ...content) =>
  html("li", {}, html("span", { class: "weight" }, figure), html("div", {}, ...content));

const weighted = (weight, ...content) => item(percent(weight), ...content);

const signed = (shift) => `${shift < 0 ? "−" : "+"}${Math.abs(shift).toFixed(2)}`;

function drawHeading(node) {
  const standing = [`rank ${count(node.rank)}`, `score ${node.scoreText}`];
  if (node.type) standing.unshift(node.type);
  if (node.label) standing.push(`labelled ${node.label}`);
  const badge = html("span", { class: node.flagged ? "badge flagged" : "badge" }, node.flagged ? "flagged" : "not flagged");
  return html(
    "div",
    { class: "tools" },
    html("div", { class: "title" }, html("h2", {}, node.name), html("p", {}, badge, standing.join(" · "))),
    html(
      "div",
      { class: "marks" },
      html("button", { "data-mark": 1 }, "✓ Confirm anomaly"),
      html("button", { "data-mark": 0 }, "✕ Clear as normal"),
    ),
  );
}

function drawContributions(contributions) {
  const rows = contributions.map(([text, shift]) => item(signed(shift), text));
  return html("ul", { class: "contributions", "aria-label": "What moved its score" }, rows);
}

function drawReasons(node) {
  const shares = Object.entries(node.shares).map(([channel, share]) => `${percent(share)} from ${channel}`);
  const notes =
    node.known === null
      ? node.shifts.map(([name, shift]) => `The cases in “${name}” moved its score by ${signed(shift)}.`)
      : [`You ${node.known ? "confirmed" : "cleared"} it earlier, which sets its score.`];
  return part(
    node.flagged && node.known === null ? "Why it stands out" : "Its least usual side",
    shares.join(", "),
    html("ul", { class: "reasons" }, node.reasons.map((it) => weighted(it.weight, html("b", {}, it.kind), `: ${it.text}`))),
    notes.map((note) => html("p", { class: "note" }, note)),
    node.known === null && node.contributions.length > 0 && drawContributions(node.contributions),
  );
}

function drawResemblances(node) {
  const patterns = node.resembles.map((it) =>
    weighted(it.weight, it.node.replace(/^\d+$/, "node $&"), html("small", {}, `${it.label} · ${it.dictionary}`)),
  );
  return part("Patterns it resembles", "", html("ul", { class: "resembles" }, patterns));
}

function drawStrip(row) {
  const frame = { viewBox: `0 0 ${row.shades.length} 1`, preserveAspectRatio: "none", "aria-hidden": true };
  const cells = row.shades.map((shade, x) => shade && svg("rect", { x, width: 1, height: 1, opacity: shade / 99 }));
  return html(
    "div",
    { class: "strip", title: `${row.name}: ${counted(row.patterns, "pattern")}` },
    html("span", {}, row.name),
    svg("svg", frame, cells),
    html("span", { class: "number" }, percent(row.share)),
  );
}

function drawAttention(node) {
  const maps = node.attention.map((map) =>
    html(
      "div",
      { class: map.title.includes("anomalous") ? "map anomalous" : "map" },
      html("h4", {}, map.title),
      map.rows.map(drawStrip),
    ),
  );
  const totals = node.dictionaries.map(([name, share]) => `${name} (${percent(share)})`);
  return part(
    "Attention",
    "a row for each dictionary; the stronger a cell, the more its patterns counted",
    html("div", { class: "maps" }, maps),
    html("p", { class: "note" }, `Overall it drew most on ${totals.join(", ")}.`),
  );
}

function showDetail(node) {
  byId("detail").replaceChildren(
    drawHeading(node),
    drawReasons(node),
    html("div", { class: "pair" }, part("Neighbourhood", "", drawNeighbourhood(node.around)), drawResemblances(node)),
    drawAttention(node),
  );
}
