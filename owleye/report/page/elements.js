// Strings given as children become text nodes, so nothing that a user named is ever parsed as markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// An attribute whose value is a function listens for the event of that name.
export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export function fill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

export const classes = (states) =>
  Object.keys(states)
    .filter((name) => states[name])
    .join(" ");

export const part = (name, title, remark, ...content) =>
  html("section", { class: `part ${name}` }, html("h3", {}, title, " ", html("small", {}, remark)), content);
