import { download } from "./csv.js";
import { data } from "./data.js";
import { byId } from "./elements.js";
import { count, counted } from "./format.js";
import { CLEARED, CONFIRMED } from "./marks.js";

export function showAlert(id, text) {
  byId(id).hidden = !text;
  if (byId(id).textContent !== (text ?? "")) byId(id).textContent = text;
}

function whereMarksAre(source) {
  if (data.served) return `Each mark is written to ${data.served.file} at once.`;
  const changes = source.pending.length;
  if (!changes) return "To score again with your marks, download them and give them to --known.";
  const kept = source.stored ? "kept in this browser" : "in this tab only, since the browser stores nothing";
  return `${counted(changes, "change")} ${kept}. Download the marks, and give them to --known.`;
}

export function showStatus(source, marks) {
  byId("tally").textContent =
    `${count(marks.total(CONFIRMED))} confirmed, ${count(marks.total(CLEARED))} cleared`;
  byId("whereabouts").textContent = whereMarksAre(source);
  byId("undo").disabled = !marks.undoing.length;
  if (!data.served) byId("forget").hidden = !source.edits.size;
}

// Every mark, the earlier ones too, so the new file can take the place of the old.
export function downloadMarks(source, marks) {
  const rows = [...marks.byId.values()].map(({ id, label, note }) => [source.savedName(id), label, note]);
  download("known.csv", [["node", "label", "note"], ...rows]);
}
