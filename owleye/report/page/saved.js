const MOST_MATCHES = 30;

const stateOf = (mark) => JSON.stringify([mark?.label ?? null, mark?.note ?? ""]);

// The cases that a report holds. Changes to its marks are kept in the browser's storage.
export class SavedSource {
  constructor(saved) {
    this.saved = saved;
    this.key = `owleye:${location.pathname}:${saved.graph}`;
    this.given = new Map(saved.marks.map((mark) => [mark.id, mark]));
    this.rows = [...saved.nodes.map((found) => found.row), ...saved.ranked];
    this.savedNames = new Map(saved.savedNames);
    this.idsBySavedName = new Map(saved.savedNames.map(([id, name]) => [name, id]));
    this.edits = new Map();
    this.stored = true;
  }

  // What outlasts this report says `customer:1`, since the next day's `1` may be a terminal.
  savedName(id) {
    return this.savedNames.get(id) ?? id;
  }

  watch(changed) {
    addEventListener("storage", changed);
  }

  async queue(_top, onlyNew) {
    return this.saved.queues.find((queue) => queue.onlyNew === onlyNew);
  }

  async node(id) {
    const found = this.saved.nodes.find(({ row }) => row.id === id);
    return found ?? { row: this.rows.find((row) => row.id === id) };
  }

  async group(member) {
    return this.saved.groups.find(({ row }) => row.members.some(({ id }) => id === member)) ?? null;
  }

  async search(text, onlyNew) {
    const wanted = text.trim().toLowerCase();
    const rows = this.rows.filter((row) => (row.new || !onlyNew) && row.id.toLowerCase().includes(wanted));
    const place = (row) => (row.id.toLowerCase() === wanted ? 0 : (row.rank ?? Number.MAX_SAFE_INTEGER));
    return {
      rows: rows.sort((one, other) => place(one) - place(other)).slice(0, MOST_MATCHES),
      total: rows.length,
    };
  }

  async marks() {
    this.load();
    const marks = new Map(this.given);
    for (const edit of this.pending) {
      if (edit.label === null) marks.delete(edit.id);
      else marks.set(edit.id, edit);
    }
    return [...marks.values()];
  }

  async change(changes) {
    const marks = new Map((await this.marks()).map((mark) => [mark.id, mark]));
    for (const change of changes) {
      const before = marks.get(change.id);
      const replaces = [...new Set([...(this.edits.get(change.id)?.replaces ?? []), stateOf(before)])];
      const note = change.label === null ? "" : (change.note ?? before?.note ?? "").trim();
      this.edits.set(change.id, { ...change, note, replaces });
    }
    this.store();
    return this.marks();
  }

  // A later report at this path may have been given the mark already, or a newer one; then the edit rests.
  get pending() {
    return [...this.edits.values()].filter((edit) => {
      const given = stateOf(this.given.get(edit.id));
      return given !== stateOf(edit) && edit.replaces.includes(given);
    });
  }

  forget() {
    this.edits.clear();
    this.store();
  }

  // Another tab may have added to them.
  load() {
    try {
      const kept = JSON.parse(localStorage.getItem(this.key)) ?? [];
      const edits = kept.map((edit) => ({ ...edit, id: this.idsBySavedName.get(edit.id) ?? edit.id }));
      if (this.stored) this.edits = new Map(edits.map((edit) => [edit.id, edit]));
    } catch {
      this.stored = false;
    }
  }

  store() {
    try {
      const edits = [...this.edits.values()].map((edit) => ({ ...edit, id: this.savedName(edit.id) }));
      localStorage.setItem(this.key, JSON.stringify(edits));
    } catch {
      this.stored = false;
    }
  }
}
