// The panels around the grid. Each returns its content, or nothing if it has none.

import { badge, h, more } from "./dom.js";
import { isOver, kindsOf } from "./feed.js";
import { faultsOf } from "./layout.js";
import { timingBar } from "./progress.js";
import { link } from "./route.js";
import { count, moment, number, runsOf } from "./text.js";

const mostFaults = 8;
const mostRuns = 8;
const mostEvents = 200;

const markNames = { unfetched: "not fetched", culprit: "to blame", working: "working", slow: "slow" };

const spans = { in_node: "in a node", in_domain: "in a domain", crossing: "crossing" };

/** Writes ascending ranks as "3, 8–15", with any runs past the first few to be expanded. */
export function rankList(ranks) {
  const runs = runsOf(ranks);
  const rest = runs.splice(mostRuns);
  return [runs.join(", "), rest.length > 0 && more(`and ${number(rest.length)} more`, rest.join(", "))];
}

/** Chooses the kind of group, and shows how far each kind's groups reach. */
export function kindsPanel(job, shown, chosen) {
  const rows = kindsOf(job).map((kind) => {
    const parts = Object.keys(spans).filter((span) => kind[span] > 0).map((span) =>
      h("i", { class: span, style: `flex-grow: ${kind[span]}`, title: `${count(kind[span], "group")} ${spans[span]}` }, number(kind[span])));
    const attributes = { href: link({ job: job.name, kind: kind.kind, chosen }), "data-kind": kind.kind, "aria-current": kind.kind === shown && "true" };
    return h("a", attributes, h("code", {}, kind.kind), h("span", { class: "bar" }, parts));
  });
  const key = Object.entries(spans).map(([span, text]) => h("li", {}, h("i", { class: span }), text));
  return rows.length > 0 && [h("h2", {}, "Groups"), h("div", { class: "kinds" }, rows), h("ul", { class: "key" }, key)];
}

/** Lists what is wrong, the most urgent first, and of those the nodes in the grid. */
export function faultsPanel(nodes, rows) {
  const drawn = new Set(rows.map((row) => row.node));
  const items = nodes
    .flatMap((node) => faultsOf(node).map((fault) => ({ node, ...fault })))
    .sort((a, b) => b.urgency - a.urgency || drawn.has(b.node) - drawn.has(a.node))
    .map(({ node, what, why }) => h("li", {}, h("b", {}, node.name), " ", badge(what), h("small", {}, why)));
  const rest = items.splice(mostFaults);
  return items.length > 0 && [h("h2", {}, "Faults in the cluster"), h("ul", {}, items), rest.length > 0 && more(`and ${number(rest.length)} more`, h("ul", {}, rest))];
}

/** Lists one job's events, or with no job all of them, the latest first. */
export function historyPanel(events, job) {
  const items = events.filter((event) => !job || event.uid === job.uid).slice(-mostEvents).reverse().map((event) => {
    const subject = event.type === "generation" ? `generation ${event.generation}` : event.type.replace("_", " ");
    return h("li", { "data-type": event.type, "data-key": event.sequence },
      h("time", { datetime: event.time }, moment(event.time)),
      h("b", {}, subject),
      h("span", {}, !job && event.job && `${event.job}: `, event.message, event.nodes && h("small", {}, event.nodes), timingBar(event.timing)));
  });
  return items.length > 0 && [h("h2", {}, "History"), h("ol", { tabindex: 0 }, items)];
}

/** Describes what is pointed at in the grid, which shows a job or else the cluster. */
export function detailsPanel(spot, marks, job) {
  if (!spot) return h("small", {}, "Point at a rank to see its peers, or at a node to see its labels. Click to keep it.");
  const { row, row: { node }, cell: { rank, localRank, device } = {}, group, chosen } = spot;
  const facts = [
    ["group", group && `${group.comm_name}, ${count(group.global_ranks.length, "rank")}`],
    ["peers", group && rankList(group.global_ranks)],
    ["device", device && `${device.kind} ${device.index}, ${device.name}${device.simulated ? " (simulated)" : ""}`],
    ["health", device?.health !== "free" && [device?.health, device?.reason].filter(Boolean).join(": ")],
    ["held by", rank === undefined && device?.job],
    ["node", [row.name, node?.address].filter(Boolean).join(", ")],
    ["state", node?.state !== "ready" && [node?.state ?? "not in the list of nodes", node?.reason].filter(Boolean).join(": ")],
    ["place", row.path.join(" / ")],
    ["NVLink", row.nvlink],
    ["notes", node?.notes?.join("; ")],
    ["labels", node?.labels && Object.entries(node.labels).map(([key, value]) => h("code", {}, `${key}=${value}`))],
  ];
  const title = rank === undefined ? row.name : [`Rank ${rank}`, h("small", {}, `local rank ${localRank}`)];
  return [
    h("h2", {}, title, Object.entries(markNames).map(([mark, name]) => marks[mark].has(rank) && badge(name, mark)), row.spare && badge("spare", "plain")),
    chosen && h("button", { id: "close", "aria-label": "Close" }, "×"),
    h("dl", {}, facts.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
    chosen && rank !== undefined && !isOver(job) && h("button", { "data-stacks": rank }, "Take its stack"),
  ];
}

const key = (mark, text, style) => h("li", {}, h("span", { class: `cell ${mark}`, style }), text);

const deviceKeys = () => [key("busy", "busy"), key("failed", "failed or lost"), key("simulated", "simulated")];

/** Explains a job's grid. */
export const jobLegend = (marks) => [
  key("coloured", "rank"),
  Object.entries(markNames).map(([mark, name]) => marks[mark].size > 0 && key(`coloured ${mark}`, name)),
  key("spare", "spare"),
  key("free", "not in this job"),
  deviceKeys(),
];

/** Explains the cluster's grid, given the hue of each job that holds a device. */
export const clusterLegend = (hues) => [
  [...hues].map(([job, hue]) => key("coloured", h("a", { href: link({ job }) }, job), `--hue: ${hue}`)),
  key("free", "free"),
  deviceKeys(),
];
