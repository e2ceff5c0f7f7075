const POLL_MILLISECONDS = 1500;

// The same questions as `SavedSource`, put to the server. Each is a method of `Session` there.
export class ServedSource {
  constructor() {
    this.version = null;
    this.savedNames = new Map();
    // The token is in a cookie now, and should not end up in a bookmark or on a printed page.
    history.replaceState(history.state, "", location.pathname);
  }

  // Another tab or an editor may change the file.
  watch(check) {
    const again = () => setTimeout(() => check().finally(again), POLL_MILLISECONDS);
    again();
  }

  queue(top, onlyNew) {
    return this.ask("queue", { top, only_new: onlyNew });
  }

  node(id, most) {
    return this.ask("node", { node: id, most });
  }

  async group(member, most) {
    const found = await this.ask("group", { member, most });
    for (const [id, name] of found?.savedNames ?? []) this.savedNames.set(id, name);
    return found;
  }

  // For an export of a group's members. The server names the marks that it writes.
  savedName(id) {
    return this.savedNames.get(id) ?? id;
  }

  search(text, onlyNew) {
    return this.ask("search", { text, only_new: onlyNew });
  }

  // Null if they are as they were.
  async marks() {
    return this.received(await this.ask("marks", { version: this.version }));
  }

  async change(changes) {
    return this.received(await this.ask("change", { changes }));
  }

  received({ version, marks }) {
    this.version = version;
    return marks;
  }

  async ask(name, parameters) {
    const request = {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(parameters),
    };
    const response = await fetch(`api/${name}`, request).catch(() => {
      throw new Error(
        "The server does not answer. Start `owleye review` again, and open the address that it prints.",
      );
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}
