// The plugin's JSON, as status, why and history print it.

/**
 * @typedef {{kind: string, name: string, state: string, reason?: string, remedy?: string, until?: string}} Standing
 * @typedef {Standing & {causes: string[], nodes: string[]}} Group
 * @typedef {{kind: string, name: string, over: boolean, nodes: number, counts: Record<string, number>,
 *            warning?: string, open: Group[]}} Work
 * @typedef {import("./timeline.js").Limits & {nodes: number, unavailable: number, paused: boolean,
 *            windowOpen: boolean, nextChange?: string}} Policy
 * @typedef {{name: string, service: string, state: string, work?: string, reason?: string, holders?: string[],
 *            domains?: Record<string, string>}} FleetNode
 * @typedef {{time: string, service: Record<string, number>, attention: Group[], work: Work[], policies: Policy[],
 *            nodes: FleetNode[], trouble?: string}} Status
 * @typedef {{summary: string, work: (Standing & {cause?: string})[], notes?: {heading: string, lines: string[]}[]}} Why
 * @typedef {import("./timeline.js").Span & {work?: {kind: string, name: string, by?: string, reason?: string}[],
 *            versions?: Record<string, {before: string, after: string}>, evicted?: string[], reboots: number,
 *            secondsOutOfService?: number}} Visit
 * @typedef {{visits: Visit[], warnings: string[]}} History
 */

export class Refusal extends Error {
  /** @param {number} status @param {string} text */
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

/** Takes the token out of the address, so that a link can be shared. Storage is by port, as a cookie is not. */
export function keepToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token");
  if (token === null) return;
  localStorage.setItem("token", token);
  given.delete("token");
  history.replaceState(null, "", `#${given}`);
}

/** @param {...string} path @returns {Promise<any>} */
export async function read(...path) {
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), 10000);
  try {
    const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
    const answer = await fetch(["/api", ...path.map(encodeURIComponent)].join("/"), { headers, signal: giveUp.signal });
    if (!answer.ok) throw new Refusal(answer.status, await answer.text());
    return await answer.json();
  } finally {
    clearTimeout(timer);
  }
}
