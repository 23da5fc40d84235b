// The history: of the fleet, and of the chosen node with its `why`.

import { address, byId, counted, element, matcher, minute, nodeLink, show, sign, table } from "./page.js";
import { drawTimeline } from "./timeline.js";

/** @typedef {import("./data.js").Visit} Visit */
/** @typedef {import("./data.js").History} History */

const mostRows = 50;

/** @param {Visit} visit */
const workOf = (visit) => (visit.work || []).map((work) => `${work.kind}/${work.name}`).join(", ");
/** @param {Visit} visit */
const authorsOf = (visit) => [...new Set((visit.work || []).map((work) => work.by).filter(Boolean))].join(", ");

/** @param {Visit} visit */
function timeOut({ secondsOutOfService: seconds }) {
  if (seconds === undefined) return "";
  return seconds < 120 ? `${seconds} s` : seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {import("./data.js").Status} status @param {History} history @param {number} hours */
export function drawVisits(status, history, hours) {
  const matches = matcher();
  const visits = history.visits.filter((visit) => matches(visit.node, workOf(visit), authorsOf(visit), visit.outcome));
  // Empty time before the first visit would only squeeze the rest.
  const now = Date.parse(status.time);
  const reach = Math.min(hours * 3600e3, visits.length ? Math.max(1.1 * (now - Date.parse(visits[0].start)), 60e3) : Infinity);
  const at = (/** @type {number} */ share) => new Date(now + share * reach).toISOString();
  drawTimeline(byId("chart"), { from: at(-1), until: at(0.1), now: status.time, visits, policies: status.policies },
    (node) => address({ node }));
  const rows = visits.slice(-mostRows).reverse().map((visit) => [
    minute(visit.start), nodeLink(visit.node), workOf(visit), authorsOf(visit), timeOut(visit),
    `${visit.reboots}`, `${(visit.evicted || []).length}`, visit.outcome]);
  const none = history.visits.length ? "No visit matches the search." : "No node was worked on in this time.";
  show(byId("visits"), ...history.warnings.map((warning) => element("p", { class: "card blocked" }, warning)),
    element("h2", {}, visits.length > mostRows ? `The latest ${mostRows} of ${counted(visits.length, "visit")}` : "Visits"),
    rows.length ? table(["Start", "Node", "Work", "By", "Out", "Reboots", "Evicted", "Outcome"], rows)
      : element("p", { class: "card empty" }, none));
}

/** @param {Visit} visit */
function visitCard(visit) {
  const line = (/** @type {string} */ text) => element("p", {}, text);
  return element("div", { class: "card" },
    element("div", { class: "title" }, element("h3", {}, visit.outcome), element("span", { class: "faint end" }, minute(visit.start))),
    ...(visit.work || []).map((work) =>
      line(`${work.kind}/${work.name}${work.reason ? ` (${work.reason})` : ""}${work.by ? `, by ${work.by}` : ""}`)),
    ...Object.entries(visit.versions || {}).map(([name, { before, after }]) => line(`${name}: ${before} → ${after}`)),
    timeOut(visit) && line(`Cordoned for ${timeOut(visit)}, with ${counted(visit.reboots, "reboot")}`),
    visit.evicted && element("p", { class: "faint" }, `Evicted ${visit.evicted.join(", ")}`));
}

/** @param {string} name @param {import("./data.js").Why | undefined} why @param {History | undefined} history */
export function drawNode(name, why, history) {
  const title = element("div", { class: "toolbar" }, element("h2", {}, name), element("a", { href: address({ node: "" }) }, "Close"));
  if (!why || !history) return show(byId("panel"), title, element("p", { class: "empty" }, "Reading…"));
  const findings = why.work.map((work) => element("div", { class: "open" },
    element("div", { class: "title" }, sign(work.state), element("h3", {}, `${work.kind}/${work.name}`),
      element("span", { class: "faint" }, work.reason || work.state)),
    work.cause && element("p", { class: "cause" }, work.cause),
    work.until && element("p", { class: "faint" }, `Until ${minute(work.until)}`),
    work.remedy && element("p", { class: "faint" }, work.remedy)));
  const notes = (why.notes || []).map(({ heading, lines }) =>
    element("div", { class: "open" }, element("h3", {}, heading), ...lines.map((line) => element("p", {}, line))));
  const visits = history.visits.slice(-mostRows).reverse().map(visitCard);
  show(byId("panel"), title, element("p", {}, why.summary), ...findings, ...notes, element("h2", {}, "History"),
    ...(visits.length ? visits : [element("p", { class: "faint" }, "No visit is on record.")]));
}
