// The only way in which the page is built. Strings become text nodes, never markup.

import { plain } from "./text.js";

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(3).filter(Boolean);

/** Makes an element. Children may be lists, and those that are empty or false are left out. */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) setAttribute(element, name, value);
  }
  for (const child of present(children)) element.append(typeof child === "string" ? plain(child) : child);
  return element;
}

function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value; // the page's policy refuses it as an attribute
  else element.setAttribute(name, value);
}

/**
 * Sets a panel's content, and hides it if there is none. The elements that are
 * there are changed rather than replaced, since they hold the user's scrolling,
 * focus and selection, and whether a list has been expanded.
 */
export function show(panel, ...children) {
  const next = present(children);
  patchChildren(panel, next);
  panel.hidden = next.length === 0;
}

/** An old node stands for a new one of the same identity. Those with no key are paired in order. */
const identity = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;

function patchChildren(parent, next) {
  const old = Map.groupBy(parent.childNodes, identity);
  const wanted = next.map((node) => patch(old.get(identity(node))?.shift(), node));
  for (const node of [...old.values()].flat()) node.remove();
  let at = parent.firstChild;
  for (const node of wanted) {
    if (node === at) at = at.nextSibling;
    else parent.insertBefore(node, at);
  }
}

function patch(old, next) {
  if (!old || old.isEqualNode(next)) return old ?? next;
  if (old instanceof Text) return Object.assign(old, { data: next.data });
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) setAttribute(old, name, value);
  patchChildren(old, [...next.childNodes]);
  return old;
}

export const badge = (text, tone = text) => h("span", { class: `badge ${tone}` }, text);

export const notice = (id, tone, lead, ...rest) => h("div", { id, class: `notice ${tone}` }, h("b", {}, lead), " ", rest);

/** Holds what is left of a list that has been cut short. */
export const more = (label, ...rest) => h("details", {}, h("summary", {}, label), rest);

/** Shows a program's output, scrolled to its end, where the error is. */
export const output = (text) => h("div", { class: "output", tabindex: 0 }, h("pre", {}, text));
