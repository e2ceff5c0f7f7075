import { html } from "./elements.js";
import { count, nameOf } from "./format.js";

// A row stands for a node, or for a group with its `members`.
export const nodesOf = (row) => row.members ?? [row];

// A new ranking may renumber a group, and change who is in it.
export function sameCase(one, other) {
  if (!one || !other || Boolean(one.members) !== Boolean(other.members)) return false;
  const ids = new Set(nodesOf(one).map((node) => node.id));
  return nodesOf(other).some((node) => ids.has(node.id));
}

// `start.js` follows clicks on whatever has a `data-node` or a `data-group-of`.
export const nodeLink = (node) =>
  node.id === undefined
    ? nameOf(node)
    : html("button", { class: "link", "data-node": node.id }, nameOf(node));

export const groupLink = (node) =>
  node.group &&
  html("button", { class: "badge link", "data-group-of": node.id }, `group ${count(node.group)}`);
