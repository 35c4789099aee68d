// The address says what is shown, so that a view can be bookmarked or sent:
// #job=NAME&kind=KIND or #nodes, and then rank=RANK or node=NAME for what is chosen.

import { h } from "./dom.js";

const current = () => new URLSearchParams(location.hash.slice(1));

/** job is null for the nodes, and undefined where the address leaves it open. chosen is a rank, a node's name or null. */
export function currentRoute() {
  const parameters = current();
  return {
    job: parameters.has("nodes") ? null : (parameters.get("job") ?? undefined),
    kind: parameters.get("kind"),
    chosen: /^\d+$/.test(parameters.get("rank")) ? Number(parameters.get("rank")) : parameters.get("node"),
  };
}

/** Writes the address of a route. */
export function link({ job, kind, chosen }) {
  const entries = Object.entries({ job, kind, [typeof chosen === "number" ? "rank" : "node"]: chosen });
  const parameters = String(new URLSearchParams(entries.filter(([, value]) => value !== null && value !== undefined)));
  return `#${[!job && "nodes", parameters].filter(Boolean).join("&")}`;
}

export const rankLink = (job, rank) => h("a", { href: link({ job: job.name, kind: currentRoute().kind, chosen: rank }) }, `rank ${rank}`);

/** Changes part of the address, and adds no step to the browser's history. */
export const amendRoute = (changes) => history.replaceState(null, "", link({ ...currentRoute(), ...changes }));
