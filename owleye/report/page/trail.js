import { byId } from "./elements.js";

const SETTLE_MILLISECONDS = 200; // browsers refuse a history that is rewritten at every repeat of a key

// The analyst's steps, in the browser's history, so that Back and a reload find the place again.
// A step is `{tab, places, text, show, onlyNew, row}`: the list, the current row of each, the search,
// the two filters and the open case.
export class Trail {
  constructor(returned) {
    this.depth = history.state?.depth ?? 0;
    this.draw();
    addEventListener("popstate", ({ state }) => {
      clearTimeout(this.timer);
      this.step = state?.step;
      this.depth = state?.depth ?? 0;
      this.draw();
      if (this.step) returned(this.step);
    });
    byId("back").addEventListener("click", () => history.back());
  }

  get last() {
    return history.state?.step;
  }

  stay(step) {
    this.step = step;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.settle(), SETTLE_MILLISECONDS);
  }

  advance(step) {
    this.settle();
    this.step = step;
    history.pushState({ step, depth: ++this.depth }, "");
    this.draw();
    scrollTo(0, 0);
  }

  settle() {
    clearTimeout(this.timer);
    history.replaceState({ step: this.step, depth: this.depth }, "");
  }

  // A narrow window shows the list at first, and the case once it has been tapped.
  draw() {
    document.body.classList.toggle("in-case", this.depth > 0);
  }
}
