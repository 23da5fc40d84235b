// What every view is made with. Text only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | false | undefined} Child */

/** @param {string} tag @param {Record<string, string>} attributes @param {...Child} children */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Leaves a part alone that has not changed, and keeps the keyboard's place in one that has.
 * @param {HTMLElement} parent @param {...Child} children */
export function show(parent, ...children) {
  const next = element("div", {}, ...children);
  if (next.innerHTML === parent.innerHTML) return;
  const controls = () => [...parent.querySelectorAll("a")];
  const place = controls().findIndex((each) => each === document.activeElement);
  parent.replaceChildren(...next.childNodes);
  if (place >= 0) (controls()[place] || parent).focus({ preventScroll: true });
}

/** All that the page shows is chosen by its address.
 * @param {string} name @param {string} otherwise */
export const chosen = (name, otherwise = "") => new URLSearchParams(location.hash.slice(1)).get(name) || otherwise;

/** @param {Record<string, string>} changes */
export function address(changes) {
  const all = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) value ? all.set(name, value) : all.delete(name);
  return `#${all}`;
}

/** Gives a test of whether some texts have every word of the search. */
export function matcher() {
  const words = chosen("q").toLowerCase().split(/\s+/);
  return (/** @type {(string | undefined)[]} */ ...texts) => {
    const all = texts.join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  };
}

/** Each state has a sign of its own, which colour only repeats.
 * @type {Record<string, [string, string]>} */
export const states = {
  done: ["·", "Nothing to do"],
  waiting: ["○", "Waiting"],
  working: ["▶", "Working"],
  held: ["■", "Held"],
  blocked: ["!", "Blocked"],
  failed: ["✕", "Failed"],
  cordoned: ["–", "Cordoned"],
  notReady: ["?", "Not Ready"],
};

/** @param {string} state */
export const sign = (state) =>
  element("span", { class: `cell ${state}`, role: "img", "aria-label": state }, (states[state] || states.done)[0]);

/** @param {string} name */
export const nodeLink = (name) => element("a", { href: address({ node: name }) }, name);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} time */
export const minute = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;

/** @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  const body = rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell || "–"))));
  return element("div", { class: "card scroll" }, element("table", {}, head, ...body));
}
