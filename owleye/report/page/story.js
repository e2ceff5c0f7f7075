import { terms } from "./data.js";
import { classes, html, part } from "./elements.js";
import { capital, count, counted, moment, nameOf, percent, signed, ZONE } from "./format.js";
import { groupLink, newBadge, previousRankOf } from "./rows.js";

const item = (figure, ...content) =>
  html("li", {}, html("span", { class: "weight" }, figure), html("div", {}, content));

export function drawHeading(row, span) {
  if (row.members) {
    const period = span && [...new Set(span.map(moment))].join(" to ") + ZONE;
    const facts = [counted(row.members.length, "member"), `mean score ${row.scoreText}`, period];
    const title = row.number
      ? `Group ${count(row.number)}: ${row.title}`
      : `${capital(row.title)}, from an earlier ranking`;
    return [html("h2", {}, title), html("p", {}, newBadge(row), facts.filter(Boolean).join(" · "))];
  }
  const facts = [
    row.type,
    row.rank && `rank ${count(row.rank)} of ${count(terms.listed)}`,
    previousRankOf(row),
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
    html("p", {}, badge, newBadge(row), groupLink(row), facts.filter(Boolean).join(" · ")),
  ];
}

export function drawReasons({ row, reasons, contributions }) {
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
      row.flagged ? "Why it stands out" : "What is least usual about it",
      "with each reason's share of the score",
      html("ul", {}, told),
    ),
    moved.length > 0 &&
      part(
        "contributions",
        "What moved it, given the marks",
        "with the change in its score",
        html("ul", {}, moved),
      ),
  ];
}

export function drawLacking(row) {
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
