// Asks the plugin again and again, and shows what the address chooses.

import { Refusal, keepToken, read } from "./data.js";
import { drawMap, focusCell } from "./map.js";
import { address, byId, chosen } from "./page.js";
import { drawNode, drawVisits } from "./visits.js";
import { drawSummary, drawWork } from "./work.js";

const views = ["fleet", "work", "timeline"];
const ranges = ["1h", "6h", "24h", "168h"];
const search = /** @type {HTMLInputElement} */ (byId("search"));
const range = /** @type {HTMLSelectElement} */ (byId("range"));

/** @type {{status?: import("./data.js").Status, history?: import("./data.js").History,
 *          node?: {name: string, why: import("./data.js").Why, history: import("./data.js").History}}} */
const known = {};
let openNode = "";
let round = 0;
let timer = 0;

const view = () => (views.includes(chosen("view")) ? chosen("view") : "fleet");
const span = () => (ranges.includes(chosen("range")) ? chosen("range") : "24h");

function drawPanel() {
  const name = chosen("node");
  const node = known.node && known.node.name === name ? known.node : undefined;
  byId("panel").hidden = !name;
  if (name) drawNode(name, node && node.why, node && node.history);
  if (name !== openNode) name ? byId("panel").focus({ preventScroll: true }) : focusCell(openNode);
  openNode = name;
}

function draw() {
  for (const link of document.querySelectorAll("nav a")) {
    const name = link.getAttribute("data-view") || "";
    link.setAttribute("href", address({ view: name }));
    name === view() ? link.setAttribute("aria-current", "page") : link.removeAttribute("aria-current");
    byId(name).hidden = name !== view() || !known.status;
  }
  if (search.value !== chosen("q")) search.value = chosen("q");
  range.value = span();
  drawPanel();
  if (!known.status) return;
  drawSummary(known.status);
  if (view() === "fleet") drawMap(known.status.nodes);
  if (view() === "work") drawWork(known.status);
  if (view() === "timeline" && known.history) drawVisits(known.status, known.history, parseInt(span(), 10));
}

/** @param {string} trouble */
function tell(trouble) {
  byId("loading").hidden = true;
  byId("connection").hidden = !trouble;
  if (byId("connection").textContent !== trouble) byId("connection").textContent = trouble;
  document.body.classList.toggle("stale", trouble !== "");
}

/** A node that is gone has a history too.
 * @param {string} name */
async function readNode(name) {
  const why = await read("why", name).catch((error) => {
    if (!(error instanceof Refusal) || error.status !== 404) throw error;
    return { summary: "The cluster has no node of this name.", work: [] };
  });
  return { name, why, history: /^[-.a-z0-9]*[a-z0-9]$/.test(name) ? await read("visits", name) : { visits: [], warnings: [] } };
}

async function refresh() {
  const own = ++round;
  const began = performance.now();
  clearTimeout(timer);
  try {
    const [status, history, node] = await Promise.all([
      read("status"),
      view() === "timeline" ? read("history", span()) : undefined,
      chosen("node") ? readNode(chosen("node")) : undefined,
    ]);
    if (own !== round) return;
    Object.assign(known, { status, history, node });
    tell(status.trouble ? `The API server does not answer, so this may be out of date: ${status.trouble}` : "");
    draw();
  } catch (error) {
    if (own !== round) return;
    tell(error instanceof Refusal && error.status === 401
      ? "Open the address that kubectl refit dashboard has printed, and then this link again."
      : "Disconnected, so this is out of date. Is kubectl refit dashboard still running?");
  }
  // A large fleet takes a while, and must leave most of the time to the person.
  refreshIn(Math.max(document.hidden ? 10000 : 1000, 5 * (performance.now() - began)));
}

/** @param {number} milliseconds */
function refreshIn(milliseconds) {
  timer = setTimeout(refresh, milliseconds);
}

function follow() {
  keepToken();
  draw();
  refresh();
}

/** @param {string | null} theme */
function setTheme(theme) {
  if (theme) localStorage.setItem("theme", (document.documentElement.dataset.theme = theme));
}

search.addEventListener("input", () => {
  history.replaceState(null, "", address({ q: search.value }));
  draw();
});
for (const name of ["group", "range"]) {
  const select = /** @type {HTMLSelectElement} */ (byId(name));
  select.addEventListener("change", () => (location.hash = address({ [name]: select.value })));
}
byId("theme").addEventListener("click", () => {
  const present = document.documentElement.dataset.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  setTheme(present === "dark" ? "light" : "dark");
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && openNode) location.hash = address({ node: "" });
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", follow);
addEventListener("resize", draw);
document.addEventListener("visibilitychange", refresh);
setTheme(localStorage.getItem("theme"));
follow();
