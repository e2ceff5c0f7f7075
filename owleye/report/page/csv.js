import { data } from "./data.js";
import { html } from "./elements.js";

const FORMULA = new RegExp(`^${data.formula}`);

// As in a score table, text that a spreadsheet would run as a formula gets an apostrophe.
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return /^\w*$/.test(value) ? value : `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

// No page is told whether the browser kept the file, so nothing may count on it.
export function download(name, rows) {
  // Without the byte order mark, Excel misreads ids that are not ASCII.
  const lines = ["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\n`)];
  html("a", { href: URL.createObjectURL(new Blob(lines, { type: "text/csv" })), download: name }).click();
}
