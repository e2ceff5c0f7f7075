import { CaseView } from "./case.js";
import { data } from "./data.js";
import { byId } from "./elements.js";
import { CLEARED, CONFIRMED, Marks } from "./marks.js";
import { Queue } from "./queue.js";
import { SavedSource } from "./saved.js";
import { ServedSource } from "./served.js";
import { downloadMarks, showAlert, showStatus } from "./status.js";
import { Trail } from "./trail.js";

const NARROW = matchMedia("(max-width: 900px)"); // as in the style sheets
const MORE_ROWS = 200;
const RETRY_MILLISECONDS = 1000;

const source = data.served ? new ServedSource() : new SavedSource(data.saved);
const marks = new Marks(source, {
  changed: marksChanged,
  failed: (error) => showAlert("problem", error && `Your last change was not saved. ${error.message}`),
});
const view = new CaseView(source, marks);
const queue = new Queue(marks, {
  chosen: (row, tapped) => {
    openCase(row, false);
    if (tapped && NARROW.matches) openCase(row, true);
  },
  marked: (row, label) => view.verdict.toggle(label, row),
});
const trail = new Trail(returnTo);
let rowsWanted = data.served?.top;
let ranking = Promise.resolve();
let rankingWaits = false;

const newBox = byId("only-new"); // null without an earlier table
const wantsNew = () => newBox?.checked ?? false;

function openCase(row, isStep) {
  const [text, show] = [byId("search").value, byId("show").value];
  const step = { tab: queue.tab, places: { ...queue.places }, text, show, onlyNew: queue.onlyNew, row };
  if (isStep) trail.advance(step);
  else trail.stay(step);
  return view.open(row);
}

async function returnTo({ tab, places, text, show, onlyNew, row }) {
  view.open(undefined);
  if (newBox) newBox.checked = onlyNew;
  if (wantsNew() !== queue.onlyNew) await rankAgain();
  queue.matches = text.trim() ? await source.search(text, queue.onlyNew) : null;
  [byId("search").value, byId("show").value] = [text, show];
  [queue.tab, queue.places] = [tab, places];
  queue.draw();
  queue.point(queue.place);
  return openCase(row, false);
}

function marksChanged() {
  showStatus(source, marks);
  view.verdict.draw();
  if (!queue.totals) return;
  if (queue.tab === "marks") queue.draw();
  else queue.drawTabs();
  if (data.served) rankAgain();
}

// However many marks arrive during one ranking, one more ranking covers them.
function rankAgain() {
  if (rankingWaits) return ranking;
  rankingWaits = true;
  byId("queue").setAttribute("aria-busy", true);
  const rank = async () => {
    rankingWaits = false;
    queue.update(await source.queue(rowsWanted, wantsNew()));
    await view.load();
  };
  ranking = ranking
    .then(rank)
    .catch((error) => showAlert("connection", error.message))
    .finally(() => byId("queue").setAttribute("aria-busy", rankingWaits));
  return ranking;
}

async function changeQueue() {
  view.open(undefined);
  await rankAgain();
  await search();
}

async function search() {
  const [text, { onlyNew }] = [byId("search").value, queue];
  // Until the answer is here, no case is open that a key could mark by mistake.
  view.open(undefined);
  const matches = text.trim() ? await source.search(text, onlyNew) : null;
  if (text !== byId("search").value || onlyNew !== queue.onlyNew) return;
  queue.showSearch(matches);
}

async function follow({ target }) {
  const { node, groupOf } = target.closest("[data-node], [data-group-of]")?.dataset ?? {};
  if (node !== undefined) openCase({ id: node }, true);
  if (groupOf === undefined) return;
  const found = await source.group(groupOf, 1);
  if (found) openCase(found.row, true);
  else showAlert("problem", "This page does not hold that group.");
}

function printCase() {
  document.body.classList.add("case-only");
  addEventListener("afterprint", () => document.body.classList.remove("case-only"), { once: true });
  print();
}

const KEYS = {
  arrowdown: () => queue.move(1),
  arrowup: () => queue.move(-1),
  home: () => queue.move(-Infinity),
  end: () => queue.move(Infinity),
  c: () => view.verdict.toggle(CONFIRMED),
  x: () => view.verdict.toggle(CLEARED),
  u: () => marks.undo(),
  "/": () => byId("search").select(),
  ...(newBox && { n: () => newBox.click() }),
};

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input:not([type=checkbox])")) {
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  // A table that has the focus scrolls by the arrows, a list box changes by them, and a held key marks once.
  const isLetter = key.length === 1;
  if (!KEYS[key] || (isLetter ? event.repeat : event.target.matches("select, #case .scroll"))) return;
  event.preventDefault();
  KEYS[key]();
}

const CLICKS = {
  tabs: ({ target }) => target.closest("[data-tab]") && queue.show(target.closest("[data-tab]").dataset.tab),
  case: follow,
  undo: () => marks.undo(),
  print: printCase,
  download: () => downloadMarks(source, marks),
  more: () => {
    if (!data.served) return;
    rowsWanted += MORE_ROWS;
    rankAgain();
  },
  forget: () => {
    if (!confirm("Forget the marks and notes that this browser keeps for this report?")) return;
    source.forget();
    marks.refresh();
  },
};

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showAlert("problem", event.reason.message);
});
addEventListener("beforeunload", (event) => {
  const onlyHere = !data.served && !source.stored && source.pending.length > 0;
  if (onlyHere || marks.waiting || view.verdict.drafts.size) event.preventDefault();
});

// Resolves to whether they could be read.
async function checkMarks() {
  const error = await marks.refresh().catch((thrown) => thrown);
  showAlert("connection", error?.message);
  return !error;
}

async function begin() {
  // There is no queue while the known-labels file is broken.
  while (!(await checkMarks())) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  if (newBox) newBox.checked = trail.last?.onlyNew;
  queue.update(await source.queue(rowsWanted, wantsNew()));
  source.watch(checkMarks);
  if (trail.last?.row) await returnTo(trail.last);
  else queue.show(queue.tab);
  for (const [id, click] of Object.entries(CLICKS)) byId(id)?.addEventListener("click", click);
  byId("search").addEventListener("input", search);
  byId("show").addEventListener("change", () => queue.showFiltered());
  newBox?.addEventListener("change", changeQueue);
  addEventListener("keydown", press);
  byId("queue").setAttribute("aria-busy", false);
}

begin();
