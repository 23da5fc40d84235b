// Holds against windows and budget. It imports nothing, as `plan --html` puts it into its one file.

/**
 * @typedef {{node: string, start: string, end?: string, cordoned?: string, outcome: string}} Span
 * @typedef {{name: string, budget?: number, closed: {from: string, until: string}[]}} Limits
 * @typedef {{from: string, until: string, now?: string, visits: Span[], policies: Limits[]}} Timeline
 * @typedef {{visit: Span, from: number, until: number}} Bar
 * @typedef {(time: number) => number} Scale
 */

const margin = { left: 40, right: 8, top: 26 };
const countHeight = 120;
const mostLaneHeight = 320;

/** @param {Element} parent @param {string} tag @param {Record<string, string | number>} attributes @param {string} text */
function add(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.textContent = text;
  return parent.appendChild(made);
}

/** @param {Element} chart @param {number} from @param {number} until @param {Scale} x @param {number} bottom */
function drawAxis(chart, from, until, x, bottom) {
  const minutes = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10080, 43200];
  const step = 60e3 * (minutes.find((each) => x(from + each * 60e3) - x(from) >= 72 || x(from + each * 60e3) >= x(until)) || 525600);
  for (let time = Math.ceil(from / step) * step; time <= until; time += step) {
    const stamp = new Date(time).toISOString();
    const anchor = x(until) - x(time) < 16 ? "end" : "middle";
    add(chart, "line", { class: "grid", x1: x(time), x2: x(time), y1: margin.top, y2: bottom });
    add(chart, "text", { x: x(time), y: bottom + 14, "text-anchor": anchor }, time % 86400e3 ? stamp.slice(11, 16) : stamp.slice(5, 10));
  }
}

/** @param {Element} chart @param {Bar[]} bars @param {Limits[]} policies @param {Scale} x @param {number} right */
function drawCount(chart, bars, policies, x, right) {
  const changes = bars
    .flatMap(({ visit, until }) => (visit.cordoned ? [[Date.parse(visit.cordoned), 1], [Math.max(until, Date.parse(visit.cordoned)), -1]] : []))
    .sort(([time, change], [otherTime, otherChange]) => time - otherTime || change - otherChange);
  let held = 0;
  const steps = changes.map(([time, change]) => [time, (held += change)]);
  const budgets = policies.filter((policy) => policy.budget !== undefined);
  const most = steps.reduce((all, [, count]) => Math.max(all, count), Math.max(1, ...budgets.map((policy) => policy.budget || 0)));
  const y = (/** @type {number} */ count) => margin.top + countHeight * (1 - (0.85 * Math.max(count, 0)) / most);
  add(chart, "text", { x: 0, y: 12 }, "Nodes out of service (times in UTC)");
  for (const count of [0, most]) add(chart, "text", { x: margin.left - 6, y: y(count) + 4, "text-anchor": "end" }, `${count}`);
  add(chart, "path", { class: "count", d: `M${margin.left},${y(0)}${steps.map(([time, count]) => `H${x(time)}V${y(count)}`).join("")}` });
  for (const budget of new Set(budgets.map((policy) => policy.budget || 0))) {
    const names = budgets.filter((policy) => policy.budget === budget).map((policy) => policy.name).join(", ");
    add(chart, "line", { class: "budget", x1: margin.left, x2: right, y1: y(budget), y2: y(budget) });
    add(chart, "text", { class: "limit", x: margin.left + 6, y: y(budget) - 4 }, `Budget of ${names}: ${budget}`);
  }
}

/** Each bar goes into the first lane that is free.
 * @param {Bar[]} bars */
function lanesOf(bars) {
  /** @type {number[]} */
  const ends = [];
  const lanes = bars.map(({ from, until }) => {
    const free = ends.findIndex((end) => end <= from);
    const lane = free < 0 ? ends.length : free;
    ends[lane] = until;
    return lane;
  });
  return { lanes, count: ends.length };
}

/** @param {Element} parent @param {Bar} bar @param {{x: number, y: number, width: number, height: number}} box */
function drawBar(parent, { visit }, box) {
  const look = !["Succeeded", "UnderWay"].includes(visit.outcome) ? "odd" : visit.cordoned ? "" : "unheld";
  add(add(parent, "rect", { class: `visit ${look}`, rx: Math.min(3, box.height / 4), ...box }), "title", {}, `${visit.node}: ${visit.outcome}`);
  if (box.height >= 14 && box.width > 7 * visit.node.length + 8)
    add(parent, "text", { class: `name ${look}`, x: box.x + 4, y: box.y + box.height / 2 + 4 }, visit.node);
}

/** @param {HTMLElement} parent @param {Timeline} timeline @param {(node: string) => string} [linkTo] */
export function drawTimeline(parent, timeline, linkTo) {
  const [from, until] = [Date.parse(timeline.from), Date.parse(timeline.until)];
  const now = Date.parse(timeline.now || timeline.until);
  const width = Math.max(parent.clientWidth - 28, 240);
  const right = width - margin.right;
  /** @type {Scale} */
  const x = (time) => margin.left + (right - margin.left) * Math.min(Math.max((time - from) / (until - from), 0), 1);
  const bars = timeline.visits
    .map((visit) => ({ visit, from: Date.parse(visit.start), until: visit.end ? Date.parse(visit.end) : now }))
    .filter((bar) => bar.from <= bar.until && bar.until >= from);
  const { lanes, count } = lanesOf(bars);
  const laneHeight = Math.min(22, mostLaneHeight / Math.max(count, 1));
  const top = margin.top + countHeight + 16;
  const bottom = top + laneHeight * count + 6;

  const label = `Holds over time. Visits: ${bars.length}`;
  const holder = document.createElement("div");
  const chart = add(holder, "svg", { class: "chart", role: "img", "aria-label": label, width, height: bottom + 20 });
  const hatch = add(chart, "pattern", { id: "closed", width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" });
  add(hatch, "line", { class: "hatch", x1: 1, x2: 1, y2: 7 });
  for (const policy of timeline.policies) {
    for (const closed of policy.closed) {
      const [start, end] = [x(Date.parse(closed.from)), x(Date.parse(closed.until))];
      const box = { fill: "url(#closed)", x: start, y: margin.top, width: end - start, height: bottom - margin.top };
      if (end > start) add(add(chart, "rect", box), "title", {}, `${policy.name} lets nothing start`);
    }
  }
  drawAxis(chart, from, until, x, bottom);
  drawCount(chart, bars, timeline.policies, x, right);
  bars.forEach((bar, index) => {
    const box = { x: x(bar.from), y: top + laneHeight * lanes[index], width: Math.max(x(bar.until) - x(bar.from) - 1, 2), height: laneHeight * 0.85 };
    drawBar(linkTo ? add(chart, "a", { href: linkTo(bar.visit.node), tabindex: -1 }) : chart, bar, box);
  });
  if (timeline.now) {
    add(chart, "line", { class: "now", x1: x(now), x2: x(now), y1: margin.top - 8, y2: bottom });
    add(chart, "text", { x: x(now), y: 12, "text-anchor": "middle" }, "now");
  }
  const key = holder.appendChild(document.createElement("p"));
  key.className = "faint";
  key.textContent = "Each bar is a visit: grey if the node stayed in service, hollow if it did not end well. Hatching is a closed window.";
  parent.replaceChildren(...holder.childNodes);
}
