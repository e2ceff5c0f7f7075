const packed = Uint8Array.from(atob(byId("data").textContent), (character) => character.charCodeAt(0));
const data = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const marks = new Marks(data.nodes, data.marks);
const table = new NodeTable(data.nodes, marks);

const KEYS = {
  arrowdown: () => table.move(1),
  arrowup: () => table.move(-1),
  home: () => table.move(-Infinity),
  end: () => table.move(Infinity),
  c: () => table.mark(1),
  x: () => table.mark(0),
};

byId("nodes").tHead.addEventListener("click", ({ target }) => {
  if (target.closest("th")) table.sort(target.closest("th"));
});

for (const area of [table.body, byId("detail")]) {
  area.addEventListener("click", ({ target }) => {
    const [node, button] = [target.closest("[data-place]"), target.closest("[data-mark]")];
    if (node) table.select(Number(node.dataset.place));
    if (button) table.mark(Number(button.dataset.mark));
    else if (node) table.rows[table.selected].querySelector(".name").focus({ preventScroll: true });
  });
  area.addEventListener("keydown", (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

for (const id of ["search", "show"])
  byId(id).addEventListener("input", () => table.filter(byId("search").value, byId("show").value));

byId("save").addEventListener("click", () => {
  marks.save();
  table.showMarks();
});

addEventListener("beforeunload", (event) => {
  if (marks.unsaved) event.preventDefault();
});

table.select(Math.max(marks.labels.indexOf(null), 0));
