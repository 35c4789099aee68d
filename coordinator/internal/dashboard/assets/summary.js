// The list of jobs, and the heading of a job or of the cluster.

import { badge, h, notice, output } from "./dom.js";
import { rankList } from "./panels.js";
import { slowNotice, stallNotice, stateBadges } from "./progress.js";
import { link, rankLink } from "./route.js";
import { count, moment, number } from "./text.js";

export function jobList({ jobs, job: shown, nodes }, nodesShown) {
  const ready = nodes.filter((node) => node.state === "ready").length;
  const entry = (href, current, title, reason) => h("a", { href, "data-key": href, "aria-current": current && "page" }, h("span", {}, title), h("small", {}, reason));
  return [
    entry(link({}), nodesShown, h("b", {}, "All nodes"), `${number(ready)} of ${number(nodes.length)} ready`),
    h("h2", {}, jobs.length > 0 ? "Jobs" : "No jobs"),
    jobs.map((job) => entry(link({ job: job.name }), job.uid === shown?.uid, [h("b", {}, job.name), stateBadges(job)], job.reason)),
  ];
}

const figures = (values) =>
  h("dl", { class: "figures" }, Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, number(value)))));

function failureNotice(job) {
  const { generation, rank, node, status, signal, hang, out_of_memory: outOfMemory, output: text } = job.failure;
  const killer = outOfMemory ? "the kernel's out-of-memory killer" : signal;
  const ending = hang ? `is to blame, as ${hang}` : killer ? `was killed by ${killer}` : `exited with status ${status}`;
  return notice("failure", job.state === "failed" ? "failed" : "plain", `Generation ${generation}:`,
    rankLink(job, rank), ` on ${node} ${ending}`, text && output(text.trimEnd()));
}

const simulatedBadge = (rows) => rows.some((row) => row.cells.some((cell) => cell.device?.simulated)) && badge("simulated devices", "plain");

export function jobSummary(job, rows, unfetched) {
  return [
    h("div", { class: "title" },
      h("h1", {}, job.name, stateBadges(job), simulatedBadge(rows)),
      h("p", {}, `${job.reason} · ${job.launched ? "launched" : "submitted"} ${moment(job.created)}`)),
    figures({ generation: job.generation, ranks: job.world_size, nodes: job.nodes, spares: job.spares?.length ?? 0, restarts: job.restarts }),
    job.stall && stallNotice(job),
    job.slow?.length > 0 && slowNotice(job),
    job.arrived && notice("arrived", "plain", "Ready for it:", job.arrived),
    unfetched.size > 0 &&
      notice("unfetched", "waiting", `${count(unfetched.size, "rank")} yet to fetch an assignment:`, rankList(unfetched)),
    job.failure && failureNotice(job),
  ];
}

const commands = (id, lead, ...lines) => notice(id, "plain", lead, h("pre", {}, lines.join("\n")));

export function clusterSummary({ jobs, nodes }, rows) {
  const devices = nodes.filter((node) => node.state !== "lost").flatMap((node) => node.devices ?? []);
  const tally = (has) => devices.filter(has).length;
  const about = nodes.length > 0 ? "Every node that has registered" : "None has registered";
  return [
    h("div", { class: "title" }, h("h1", {}, "All nodes", simulatedBadge(rows)), h("p", {}, about)),
    figures({
      nodes: nodes.length,
      devices: devices.length,
      held: tally((device) => device.job),
      usable: tally((device) => device.usable),
      failed: tally((device) => device.health === "failed"),
    }),
    nodes.length === 0 &&
      commands("add-nodes", "Add nodes, with this on each machine:",
        "coord-agent --coordinator HOST", "coord-agent --simulate gpu=8   # or here, to try it with no accelerator"),
    jobs.length === 0 &&
      commands("add-job", "Start a job:",
        "coordctl submit job.yaml", "coordctl work train.py   # on each node", "",
        "coordctl run --coordinator HOST --rdzv-id NAME --nnodes 2 train.py   # or this on each node, with no agent"),
  ];
}

export const missingJob = (name) => h("div", { class: "title" }, h("h1", {}, name), h("p", {}, "There is no job of this name. It will appear here if one is submitted."));
