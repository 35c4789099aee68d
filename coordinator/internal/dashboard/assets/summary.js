// The list of jobs, and the heading of a job or of the cluster.

import { badge, h, output } from "./dom.js";
import { rankList } from "./panels.js";
import { link } from "./route.js";
import { count, moment, number } from "./text.js";

export function jobList({ jobs, job: shown, nodes }, nodesShown) {
  const ready = nodes.filter((node) => node.state === "ready").length;
  const entry = (href, current, title, reason) => h("a", { href, "data-key": href, "aria-current": current && "page" }, h("span", {}, title), h("small", {}, reason));
  return [
    entry(link({}), nodesShown, h("b", {}, "All nodes"), `${number(ready)} of ${number(nodes.length)} ready`),
    h("h2", {}, jobs.length > 0 ? "Jobs" : "No jobs"),
    jobs.map((job) => entry(link({ job: job.name }), job.uid === shown?.uid, [h("b", {}, job.name), badge(job.state)], job.reason)),
  ];
}

const figures = (values) =>
  h("dl", { class: "figures" }, Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, number(value)))));

const notice = (id, tone, lead, ...rest) => h("div", { id, class: `notice ${tone}` }, h("b", {}, lead), " ", rest);

const rankLink = (job, rank) => h("a", { href: link({ job: job.name, chosen: rank }) }, `rank ${rank}`);

const simulatedBadge = (rows) => rows.some((row) => row.cells.some((cell) => cell.device?.simulated)) && badge("simulated devices", "plain");

export function jobSummary(job, rows, unfetched) {
  const { failure } = job;
  const ending = failure?.signal ? `was killed by ${failure.signal}` : `exited with status ${failure?.status}`;
  return [
    h("div", { class: "title" },
      h("h1", {}, job.name, badge(job.state), simulatedBadge(rows)),
      h("p", {}, `${job.reason} · ${job.launched ? "launched" : "submitted"} ${moment(job.created)}`)),
    figures({ generation: job.generation, ranks: job.world_size, nodes: job.nodes, spares: job.spares?.length ?? 0, restarts: job.restarts }),
    job.arrived && notice("arrived", "plain", "Ready for it:", job.arrived),
    unfetched.size > 0 &&
      notice("unfetched", "waiting", `${count(unfetched.size, "rank")} yet to fetch an assignment:`, rankList(unfetched)),
    failure &&
      notice("failure", job.state === "failed" ? "failed" : "plain", `Generation ${failure.generation}:`,
        rankLink(job, failure.rank), ` on ${failure.node} ${ending}`, failure.output && output(failure.output.trimEnd())),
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
