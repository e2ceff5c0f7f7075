import { html } from "./elements.js";

export const CONFIRMED = 1;
export const CLEARED = 0;
export const VERDICTS = ["cleared", "confirmed"];

// The marks that the source holds: `{id, label, note}`. One shows only once the source has taken it.
export class Marks {
  constructor(source, { changed, failed }) {
    this.source = source;
    this.changed = changed;
    this.failed = failed;
    this.byId = new Map();
    this.undoing = [];
    this.waiting = 0;
    this.last = Promise.resolve();
    this.nodesOfButtons = new WeakMap();
  }

  // Each step starts from what the one before it left, however fast the keys are pressed.
  inTurn(step) {
    const result = this.last.then(step);
    this.last = result.catch(() => {});
    return result;
  }

  refresh() {
    return this.inTurn(async () => this.take(await this.source.marks()));
  }

  take(marks) {
    if (marks === null) return;
    this.byId = new Map(marks.map((mark) => [mark.id, mark]));
    for (const buttons of document.querySelectorAll(".marks")) this.press(buttons);
    this.changed();
  }

  total(label) {
    return [...this.byId.values()].filter((mark) => mark.label === label).length;
  }

  labelOf(node) {
    return this.byId.get(node.id)?.label ?? null;
  }

  // Null until every node has a mark; then that of most.
  verdictOn(nodes) {
    const labels = nodes.map((node) => this.labelOf(node));
    if (labels.includes(null)) return null;
    return 2 * labels.filter(Boolean).length >= labels.length ? CONFIRMED : CLEARED;
  }

  // The note that they all have.
  noteOn(nodes) {
    const notes = new Set(nodes.map((node) => this.byId.get(node.id)?.note ?? ""));
    return notes.size === 1 ? [...notes][0] : "";
  }

  // A group's mark leaves alone the members that were judged by themselves. A second press takes it back.
  toggle(nodes, label, note) {
    return this.apply(() => {
      const verdict = this.verdictOn(nodes);
      const chosen = nodes.filter((node) => this.labelOf(node) === verdict);
      return chosen.map((node) => this.changeOf(node, verdict === label ? null : label, note));
    });
  }

  annotate(nodes, note) {
    return this.apply(() => nodes.map((node) => this.changeOf(node, this.labelOf(node), note)));
  }

  undo() {
    return this.apply(() => this.undoing.at(-1) ?? [], true);
  }

  changeOf({ id, name, absent }, label, note) {
    return { id, name, absent, label, note };
  }

  // Resolves to whether the changes were kept.
  async apply(changesNow, isUndo = false) {
    this.waiting++;
    try {
      await this.inTurn(async () => {
        const changes = changesNow();
        if (!changes.length) return;
        const before = changes.map((node) => this.changeOf(node, this.labelOf(node), this.noteOn([node])));
        const marks = await this.source.change(changes);
        if (isUndo) this.undoing.pop();
        else this.undoing.push(before);
        this.failed(null);
        this.take(marks);
      });
      return true;
    } catch (error) {
      this.failed(error);
      return false;
    } finally {
      this.waiting--;
    }
  }

  // `captions` are for confirming and clearing. Without them the buttons are small.
  buttons(nodes, name, { captions, toggle = (label) => this.toggle(nodes, label) } = {}) {
    const button = (label, sign, verb, caption) => {
      const click = (event) => {
        event.stopPropagation();
        toggle(label);
      };
      const described = caption ? {} : { title: verb, "aria-label": `${verb} ${name}` };
      return html(
        "button",
        { "data-mark": label, click, ...described },
        caption ? `${sign} ${caption}` : sign,
      );
    };
    const both = [
      button(CONFIRMED, "✓", "Confirm", captions?.[0]),
      button(CLEARED, "✕", "Clear", captions?.[1]),
    ];
    const buttons = html("span", { class: "marks" }, both);
    this.nodesOfButtons.set(buttons, nodes);
    this.press(buttons);
    return buttons;
  }

  press(buttons) {
    const verdict = this.verdictOn(this.nodesOfButtons.get(buttons));
    for (const button of buttons.children)
      button.setAttribute("aria-pressed", Number(button.dataset.mark) === verdict);
  }
}
