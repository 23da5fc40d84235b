// The fleet, a cell for each node. Cells are made once and then only changed, which keeps 5,000 quick.

import { address, byId, chosen, counted, element, matcher, show, sign, states } from "./page.js";

/** @typedef {import("./data.js").FleetNode} FleetNode */

const mostNamed = 48;
/** @type {Map<string, HTMLElement>} */
const cells = new Map();
let layout = "";

/** @param {FleetNode} node */
function stateOf(node) {
  if (["working", "blocked", "failed"].includes(node.state)) return node.state;
  return node.service === "inService" ? node.state : node.service === "reserved" ? "cordoned" : node.service;
}

/** The finest label that parts the fleet, unless another is chosen.
 * @param {FleetNode[]} nodes */
function chooseKey(nodes) {
  /** @type {Map<string, Set<string>>} */
  const values = new Map();
  for (const node of nodes) {
    for (const [key, value] of Object.entries(node.domains || {})) values.set(key, (values.get(key) || new Set()).add(value));
  }
  const keys = [...values].sort(([, left], [, right]) => right.size - left.size).map(([key]) => key);
  const key = [...keys, "none"].includes(chosen("group")) ? chosen("group") : keys[0] || "none";
  const select = /** @type {HTMLSelectElement} */ (byId("group"));
  show(select, ...keys.map((each) => element("option", { value: each }, each)), element("option", { value: "none" }, "nothing"));
  select.value = key;
  return key;
}

/** @param {FleetNode[]} nodes @param {string} key */
function layOut(nodes, key) {
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const node of nodes) {
    const domain = key === "none" ? "All nodes" : (node.domains || {})[key] || "No such label";
    if (!groups.has(domain)) groups.set(domain, []);
    (groups.get(domain) || []).push(node.name);
  }
  const wanted = JSON.stringify([...groups]);
  if (wanted === layout) return;
  layout = wanted;
  cells.clear();
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const cards = [...groups].sort(([left], [right]) => order(left, right)).map(([domain, names]) => {
    const row = element("div", { class: "cells" });
    for (const name of names.sort(order)) {
      const cell = element("a", { role: "link", "data-node": name, tabindex: cells.size ? "-1" : "0" });
      cells.set(name, row.appendChild(cell));
    }
    const size = element("span", { class: "faint end" }, counted(names.length, "node"));
    const title = element("div", { class: "title" }, element("h3", {}, domain), size);
    return element("div", { class: names.length > 100 || groups.size === 1 ? "card large" : "card" }, title, row);
  });
  byId("map").classList.toggle("named", nodes.length <= mostNamed);
  byId("map").replaceChildren(...(cards.length ? cards : [element("p", { class: "empty" }, "The cluster has no nodes.")]));
}

/** @param {FleetNode[]} nodes */
export function drawMap(nodes) {
  layOut(nodes, chooseKey(nodes));
  const matches = matcher();
  const open = chosen("node");
  /** @type {Record<string, number>} */
  const counts = {};
  for (const node of nodes) {
    const cell = /** @type {HTMLElement} */ (cells.get(node.name));
    const state = stateOf(node);
    const label = `${node.name}: ${states[state][1]}${node.work ? `, ${node.work}: ${node.reason}` : ""}`;
    const isFound = matches(label, ...(node.holders || []), ...Object.values(node.domains || {}));
    if (isFound) counts[state] = (counts[state] || 0) + 1;
    const look = `cell ${state}${isFound ? "" : " dim"}`;
    if (cell.className !== look) cell.className = look;
    node.name === open ? cell.setAttribute("aria-current", "true") : cell.removeAttribute("aria-current");
    if (cell.title === label) continue;
    cell.title = cell.ariaLabel = label;
    cell.textContent = states[state][0];
  }
  const entries = Object.keys(states).filter((state) => counts[state]);
  const legend = entries.map((state) => element("span", {}, sign(state), `${states[state][1]} ${counts[state].toLocaleString("en")}`));
  show(byId("legend"), ...legend, nodes.length > 0 && !legend.length && "No node matches the search.");
}

/** The map is one stop for the Tab key.
 * @param {string} name */
export function focusCell(name) {
  const cell = cells.get(name);
  if (!cell) return;
  for (const other of byId("map").querySelectorAll("[tabindex='0']")) other.setAttribute("tabindex", "-1");
  cell.tabIndex = 0;
  cell.focus();
}

/** Left and right go by one of the nodes that match the search, and up and down by a group.
 * @param {HTMLElement} from @param {string} key */
function neighbour(from, key) {
  const all = [...cells.values()].filter((cell) => cell === from || !cell.classList.contains("dim"));
  const place = all.indexOf(from);
  const isElsewhere = (/** @type {HTMLElement} */ cell) => cell.parentNode !== from.parentNode;
  switch (key) {
    case "ArrowRight": return all[place + 1] || from;
    case "ArrowLeft": return all[place - 1] || from;
    case "ArrowDown": return all.slice(place).find(isElsewhere) || from;
    case "ArrowUp": return all.slice(0, place).reverse().find(isElsewhere) || from;
    case "Home": return all[0];
    case "End": return all[all.length - 1];
    default: return undefined;
  }
}

/** @param {Event} event */
function onCell(event) {
  const cell = /** @type {HTMLElement} */ (event.target);
  if (!cell.dataset.node) return;
  const key = event instanceof KeyboardEvent ? event.key : "Enter";
  const next = neighbour(cell, key);
  if (next) focusCell(next.dataset.node || "");
  if (key === "Enter") location.hash = address({ node: cell.dataset.node });
  if (next || key === "Enter") event.preventDefault();
}

byId("map").addEventListener("click", onCell);
byId("map").addEventListener("keydown", onCell);
