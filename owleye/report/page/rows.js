import { html } from "./elements.js";
import { count, nameOf } from "./format.js";

// A row stands for a node, or for a group with its `members`.
export const nodesOf = (row) => row.members ?? [row];

// A new ranking renumbers the groups, so a group is known by its members. With others, it is another case.
export const keyOf = (row) =>
  row.members ? JSON.stringify(row.members.map((node) => node.id).sort()) : `node ${row.id}`;

export const sameCase = (one, other) =>
  Boolean(one && other) && one.members?.length === other.members?.length && keyOf(one) === keyOf(other);

// `start.js` follows clicks on whatever has a `data-node` or a `data-group-of`.
export const nodeLink = (node) =>
  node.id === undefined
    ? nameOf(node)
    : html("button", { class: "link", "data-node": node.id }, nameOf(node));

// Of a group, `new` counts the members that are.
export const newBadge = (row) =>
  row.new && html("span", { class: "badge new" }, row.members ? `${count(row.new)} new` : "new");

// It is null for a node that was not there, and undefined without an earlier table.
export const previousRankOf = ({ previousRank }) =>
  previousRank === null ? "no previous rank" : previousRank && `previous rank ${count(previousRank)}`;

export const groupLink = (node) =>
  node.group &&
  html("button", { class: "badge link", "data-group-of": node.id }, `group ${count(node.group)}`);
