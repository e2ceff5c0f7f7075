const DRAWING = { width: 340, height: 250, margin: 14, rounds: 150 };

function stepsBetween(links) {
  const steps = links.map((_, i) => links.map((_, j) => (i === j ? 0 : Infinity)));
  links.forEach((earlier, i) => earlier.forEach((j) => (steps[i][j] = steps[j][i] = 1)));
  for (const k of links.keys())
    for (const row of steps) for (const j of links.keys()) row[j] = Math.min(row[j], row[k] + steps[k][j]);
  return steps;
}

// Stress majorisation from a fixed spiral: distances on the page follow steps in the graph.
function layOut(links) {
  const steps = stepsBetween(links);
  const points = links.map((_, i) => [Math.cos, Math.sin].map((wave) => 0.3 * Math.sqrt(i) * wave(2.4 * i)));
  for (let round = 0; round < DRAWING.rounds; round++) {
    for (let i = 1; i < points.length; i++) {
      let [x, y, total] = [0, 0, 0];
      points.forEach(([otherX, otherY], j) => {
        if (j === i) return;
        const [dx, dy] = [points[i][0] - otherX, points[i][1] - otherY];
        const weight = (j === 0 ? 3 : 1) / steps[i][j] ** 2;
        const stretch = steps[i][j] / (Math.hypot(dx, dy) || 1);
        x += weight * (otherX + stretch * dx);
        y += weight * (otherY + stretch * dy);
        total += weight;
      });
      points[i] = [x / total, y / total];
    }
  }
  const [xs, ys] = [DRAWING.width, DRAWING.height].map((size, axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const scale = (size - 2 * DRAWING.margin) / Math.max(high - low, 2);
    return values.map((value) => size / 2 + scale * (value - (low + high) / 2));
  });
  return { xs, ys };
}

function drawNeighbourhood(around) {
  const { xs, ys } = layOut(around.links);
  const lines = around.links.flatMap((earlier, i) =>
    earlier.map((j) => {
      const kind = j === 0 ? "own" : i > around.near ? "far" : "near";
      return svg("line", { class: kind, x1: xs[i], y1: ys[i], x2: xs[j], y2: ys[j] });
    }),
  );
  const dots = around.names.map((name, i) =>
    svg(
      "circle",
      {
        class: i === 0 ? "centre" : around.flagged[i] ? "flagged" : "",
        cx: xs[i],
        cy: ys[i],
        r: i === 0 ? 9 : i > around.near ? 3.5 : 6,
        ...(i > 0 && around.places[i] !== null && { "data-place": around.places[i] }),
      },
      svg("title", {}, around.ranks[i] === null ? name : `${name}, rank ${count(around.ranks[i])}`),
    ),
  );
  const flagged = around.flagged.slice(1, around.near + 1).filter(Boolean).length;
  const some = around.near < around.degree;
  const caption = !around.degree
    ? "It has no neighbours."
    : `${some ? `${around.near} of its ` : ""}${counted(around.degree, "neighbour")}` +
      `${some ? " (the highest-scoring and a sample)" : ""}, ${flagged} of them flagged.` +
      (dots.length > around.near + 1 ? " Small dots: two steps away." : "");
  const frame = { viewBox: `0 0 ${DRAWING.width} ${DRAWING.height}`, role: "img", "aria-label": caption };
  const key = ["centre", "flagged", "other"].map((kind) =>
    html("span", { class: `key ${kind}` }, kind === "centre" ? "this node" : kind),
  );
  return html(
    "figure",
    { class: "neighbourhood" },
    svg("svg", frame, lines, dots.reverse()),
    html("figcaption", {}, html("div", {}, key), caption),
  );
}
