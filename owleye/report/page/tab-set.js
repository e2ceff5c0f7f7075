// A set that lasts as long as the tab, through reloads too if the browser stores anything.
export class TabSet extends Set {
  constructor(name) {
    super();
    this.key = `owleye:${location.pathname}:${name}`;
    try {
      for (const item of JSON.parse(sessionStorage.getItem(this.key)) ?? []) this.add(item);
    } catch {
      // It starts empty.
    }
  }

  // From pairs of an item and whether it is in the set.
  update(pairs) {
    for (const [item, isIn] of pairs) {
      if (isIn) this.add(item);
      else this.delete(item);
    }
    try {
      sessionStorage.setItem(this.key, JSON.stringify([...this]));
    } catch {
      // It lasts until the next reload.
    }
  }
}
