import { html } from "./elements.js";
import { TabSet } from "./tab-set.js";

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
    this.notes = new Map();
    this.judgedAlone = new TabSet("judged alone");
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
    this.byId = new Map(marks.filter(({ label }) => label !== null).map((mark) => [mark.id, mark]));
    this.notes = new Map(marks.map(({ id, note }) => [id, note]));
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

  // The members whose marks are the group's: the most that have one verdict and one note, and were not
  // judged one by one. If all were, they must agree.
  markedTogether(nodes) {
    if (this.verdictOn(nodes) === null) return [];
    const together = nodes.filter(({ id }) => !this.judgedAlone.has(id));
    if (!together.length && new Set(nodes.map((node) => this.labelOf(node))).size > 1) return [];
    const alike = Map.groupBy(
      together.length ? together : nodes,
      (node) => `${this.labelOf(node)} ${this.noteOf(node)}`,
    );
    return [...alike.values()].reduce((most, others) => (others.length > most.length ? others : most));
  }

  pressedOn(nodes) {
    return this.byId.get(this.markedTogether(nodes)[0]?.id)?.label ?? null;
  }

  // The file may hold a note on a node that has no mark.
  noteOf(node) {
    return this.notes.get(node?.id) ?? "";
  }

  noteOn(nodes) {
    return this.noteOf(nodes.length === 1 ? nodes[0] : this.markedTogether(nodes)[0]);
  }

  // A group's mark goes to the members that have none. A second press takes back just those.
  toggle(nodes, label, note) {
    return this.apply(() => {
      const unmarked = nodes.filter((node) => this.labelOf(node) === null);
      if (!unmarked.length)
        return this.changesTo(nodes, this.pressedOn(nodes) === label ? null : label, note);
      if (nodes.length === 1) return [this.changeOf(nodes[0], label, note, true)];
      const withOwn = (own) => (note && !note.includes(own) ? `${own}; ${note}` : note);
      return unmarked.map((node) => this.changeOf(node, label, withOwn(this.noteOf(node)), false));
    });
  }

  annotate(nodes, note) {
    return this.apply(() =>
      note === this.noteOn(nodes) ? [] : this.changesTo(nodes, this.pressedOn(nodes), note),
    );
  }

  changesTo(nodes, label, note) {
    const together = this.markedTogether(nodes);
    if (!together.length)
      throw new Error("Each member has a mark of its own. Change them in the table of members.");
    return together.map((node) => this.changeOf(node, label, note, nodes.length === 1));
  }

  reverseOf(node) {
    return this.changeOf(node, this.labelOf(node), this.noteOf(node), this.judgedAlone.has(node.id));
  }

  undo() {
    return this.apply(() => this.undoing.at(-1) ?? [], true);
  }

  changeOf({ id, name, absent }, label, note, alone) {
    return { id, name, absent, label, note, alone };
  }

  // Resolves to whether the changes were kept.
  async apply(changesNow, isUndo = false) {
    this.waiting++;
    try {
      await this.inTurn(async () => {
        const changes = changesNow();
        if (!changes.length) return;
        const before = changes.map((change) => this.reverseOf(change));
        const marks = await this.source.change(changes);
        if (isUndo) this.undoing.pop();
        else this.undoing.push(before);
        this.judgedAlone.update(changes.map(({ id, alone }) => [id, alone]));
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
    const verdict = this.pressedOn(this.nodesOfButtons.get(buttons));
    for (const button of buttons.children)
      button.setAttribute("aria-pressed", Number(button.dataset.mark) === verdict);
  }
}
