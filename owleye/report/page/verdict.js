import { byId, fill } from "./elements.js";
import { count } from "./format.js";
import { CLEARED, CONFIRMED, VERDICTS } from "./marks.js";
import { keyOf, nodesOf, sameCase } from "./rows.js";

// The buttons and the note of the open case. A note is a draft until there is a mark to go with it.
export class Verdict {
  constructor(marks) {
    this.marks = marks;
    this.drafts = new Map();
    this.note = byId("note");
    this.note.addEventListener("input", () => {
      if (this.note.value === marks.noteOn(nodesOf(this.row))) this.drafts.delete(keyOf(this.row));
      else this.drafts.set(keyOf(this.row), this.note.value);
      this.draw();
    });
    this.note.addEventListener("blur", () => this.saveNote());
    // Leaving the note would save it, and the click that follows would then take the mark back.
    byId("verdict-buttons").addEventListener("mousedown", (event) => event.preventDefault());
  }

  open(row) {
    if (sameCase(row, this.row)) return;
    this.note.blur();
    this.row = row;
    if (!row) return;
    const captions = row.members
      ? ["Confirm group", "Clear group"]
      : ["Confirm as suspicious", "Clear as normal"];
    fill(
      byId("verdict-buttons"),
      this.marks.buttons(nodesOf(row), "", { captions, toggle: (label) => this.toggle(label) }),
    );
    this.draw();
  }

  // On the open case, or on any `row` of the queue, with the draft that it has.
  toggle(label, row = this.row) {
    if (!row) return;
    const nodes = nodesOf(row);
    // With a draft beside a mark that is already there, the press is meant for the note.
    const isForNote = this.drafts.has(keyOf(row)) && this.marks.pressedOn(nodes) === label;
    this.withDraft(row, (note) =>
      isForNote ? this.marks.annotate(nodes, note) : this.marks.toggle(nodes, label, note),
    );
    this.note.blur();
  }

  saveNote() {
    const nodes = nodesOf(this.row);
    if (this.marks.verdictOn(nodes) !== null && this.drafts.has(keyOf(this.row)))
      this.withDraft(this.row, (note) => this.marks.annotate(nodes, note));
  }

  async withDraft(row, save) {
    const key = keyOf(row);
    const draft = this.drafts.get(key);
    if ((await save(draft)) && this.drafts.get(key) === draft) this.drafts.delete(key);
    this.draw();
  }

  draw() {
    if (!this.row) return;
    const nodes = nodesOf(this.row);
    const [draft, saved] = [this.drafts.get(keyOf(this.row)), this.marks.noteOn(nodes)];
    if (draft === undefined || document.activeElement !== this.note) this.note.value = draft ?? saved;
    const unmarked = this.marks.verdictOn(nodes) === null;
    const hint = unmarked ? "It is kept once you confirm or clear." : "Press Enter to keep it.";
    byId("note-state").textContent = draft === undefined ? "" : hint;
    const tally = [CONFIRMED, CLEARED].flatMap((label) => {
      const total = nodes.filter((node) => this.marks.labelOf(node) === label).length;
      return total
        ? `${this.row.members ? `${count(total)} of ${count(nodes.length)} ` : ""}${VERDICTS[label]}`
        : [];
    });
    byId("printed-verdict").textContent =
      `Verdict: ${tally.join(", ") || "none yet"}.${saved && ` Note: ${saved}`}`;
  }
}
