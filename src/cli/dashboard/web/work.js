// The counts, what needs a person, and each piece of work.

import { byId, chosen, counted, element, matcher, minute, nodeLink, show, sign, table } from "./page.js";

/** @typedef {import("./data.js").Status} Status */
/** @typedef {import("./data.js").Group} Group */

const mostLinks = 6;
const mostAttention = 3;

/** @param {Group} group @param {string} heading */
function describe(group, heading) {
  const links = group.nodes.slice(0, mostLinks).map(nodeLink);
  const more = group.nodes.length - links.length;
  return [
    element("div", { class: "title" }, sign(group.state), element("h3", {}, heading), ...links,
      more > 0 && element("span", { class: "faint" }, `and ${more.toLocaleString("en")} more`)),
    ...group.causes.map((cause) => element("p", { class: "cause" }, cause)),
    group.until && element("p", { class: "faint" }, `Until ${minute(group.until)}`),
    group.remedy && element("p", { class: "faint" }, group.remedy),
  ];
}

/** @param {Status} status */
export function drawSummary(status) {
  /** @type {[number, string][]} */
  const tiles = [
    [status.service.inService, "in service"],
    [status.service.held, "held"],
    [status.service.cordoned + status.service.reserved, "other cordons"],
    [status.service.notReady, "not Ready"],
    [status.work.filter((work) => !work.over).length, "work in progress"],
    [status.attention.length, "need a person"],
  ];
  const tile = (/** @type {[number, string]} */ [count, words]) =>
    element("div", { class: "card" }, element("b", {}, count.toLocaleString("en")), element("span", { class: "faint" }, words));
  show(byId("summary"), element("div", { class: "tiles" }, ...tiles.map(tile)));

  const view = chosen("view", "fleet");
  const shown = view === "timeline" ? [] : status.attention.slice(0, view === "work" ? undefined : mostAttention);
  const cards = shown.map((group) =>
    element("div", { class: `card ${group.state}` }, ...describe(group, `${group.kind}/${group.name}: ${group.reason}`)));
  const more = status.attention.length - shown.length;
  show(byId("attention"), shown.length > 0 && element("h2", {}, "Needs a person"), ...cards,
    shown.length > 0 && more > 0 && element("a", { href: "#view=work" }, `And ${more} more`));
}

/** @param {import("./data.js").Work} work */
function workCard(work) {
  const total = work.nodes - work.counts.skipped;
  const progress = `${work.counts.done.toLocaleString("en")} of ${counted(total, "node")} done`;
  const bar = element("div", { class: "bar", role: "img", "aria-label": progress });
  for (const state of ["done", "working", "blocked", "failed", "waiting"]) {
    if (work.counts[state]) bar.appendChild(element("span", { class: state })).style.flexGrow = `${work.counts[state]}`;
  }
  const title = element("div", { class: "title" }, element("h3", {}, `${work.kind}/${work.name}`),
    element("span", { class: "faint end" }, progress));
  const open = work.open.map((group) => element("div", { class: "open" }, ...describe(group, group.reason || group.state)));
  return element("div", { class: "card" }, title, !work.over && bar, work.warning && element("p", {}, work.warning), ...open);
}

/** @param {import("./data.js").Policy} policy */
function policyRow(policy) {
  const until = policy.nextChange ? ` until ${minute(policy.nextChange)}` : "";
  const used = `${policy.unavailable}${policy.budget === undefined ? "" : ` of ${policy.budget}`}`;
  return [policy.name, policy.nodes.toLocaleString("en"), used, policy.paused ? "Paused" : (policy.windowOpen ? "Open" : "Closed") + until];
}

/** @param {Status} status */
export function drawWork(status) {
  const matches = matcher();
  const found = status.work.filter((work) =>
    matches(`${work.kind}/${work.name}`, ...work.open.map((group) => `${group.reason} ${group.nodes.join(" ")}`)));
  const [open, over] = [false, true].map((isOver) => found.filter((work) => work.over === isOver).map(workCard));
  const none = found.length < status.work.length ? "No work in progress matches the search." : "No work is in progress.";
  show(byId("work"),
    element("h2", {}, "Work in progress"), ...(open.length ? open : [element("p", { class: "card empty" }, none)]),
    element("h2", {}, "Policies"),
    status.policies.length
      ? table(["Policy", "Nodes", "Unavailable", "Window"], status.policies.map(policyRow))
      : element("p", { class: "card empty" }, "There is no MaintenancePolicy, so each piece of work keeps to its own limit."),
    over.length > 0 && element("h2", {}, "Nothing to do"), ...over);
}
