// Refreshes the feed once a second and whenever the address changes, and shows it.

import { byId, show } from "./dom.js";
import { Feed, RequestError, silence } from "./feed.js";
import { Grid, hueOf } from "./grid.js";
import { clusterRows, jobRows, nodesFor, search } from "./layout.js";
import { clusterLegend, detailsPanel, faultsPanel, historyPanel, jobLegend, kindsPanel } from "./panels.js";
import { isStalled } from "./progress.js";
import { amendRoute, currentRoute } from "./route.js";
import { stacksPanel, takeStacks } from "./stacks.js";
import { clusterSummary, jobList, jobSummary, missingJob } from "./summary.js";
import { moment, parseRanges } from "./text.js";

const refreshPeriod = 1000;
// A request is given longer than this, but the page stops saying that it is live.
const longestSilence = 2000;

const feed = new Feed();
const grid = new Grid(byId("grid"), { onPoint: (spot) => show(byId("details"), detailsPanel(spot, marks, feed.job)), onClick: choose });
let rows = [];
let marks = {};
let lastHeard;

/** Returns a function that says whether its arguments differ from those of its last call. */
function changeDetector() {
  let last;
  return (...now) => {
    const changed = !last || now.some((value, i) => value !== last[i]);
    last = now;
    return changed;
  };
}
const rowsChanged = changeDetector();
const coloursChanged = changeDetector();
const choiceChanged = changeDetector();

/** The ranks that a job's grid marks, in ranges, by the class that marks them. */
const marksOf = (job) => ({
  unfetched: ["running", "degraded"].includes(job?.state) ? job.unfetched : undefined,
  culprit: job?.state === "failed" ? job.failure?.rank.toString() : isStalled(job) ? job.stall.ranks : undefined,
  working: isStalled(job) ? undefined : job?.stall?.ranks,
  slow: job?.slow?.map(({ rank }) => rank).join(),
});

/** The hues of the jobs that hold a device. They go by age, so that a new job changes no other's. */
function huesOf(jobs, nodes) {
  const holders = new Set(nodes.flatMap((node) => node.devices ?? []).map((device) => device.job));
  const byAge = jobs.toSorted((a, b) => new Date(a.created) - new Date(b.created));
  return new Map(byAge.map(({ name }, index) => [name, hueOf(index)]).filter(([name]) => holders.has(name)));
}

function renderGrid(nodesShown) {
  const { jobs, job, plan, nodes, groups } = feed;
  if (rowsChanged(nodesShown, job?.uid, job?.spares?.join(), plan, nodes)) {
    rows = job ? jobRows(job, plan, nodes) : clusterRows(nodesShown ? nodes : []);
    grid.draw(rows);
  }
  const marked = marksOf(job);
  if (coloursChanged(rows, groups, JSON.stringify(marked), jobs.map(({ name }) => name).join())) {
    marks = Object.fromEntries(Object.entries(marked).map(([mark, ranges]) => [mark, parseRanges(ranges)]));
    const hues = huesOf(nodesShown ? jobs : [], nodes);
    grid.paint({ groups: groups ?? [], marks, hueOfDevice: (device) => hues.get(device.job) });
    show(byId("legend"), job ? jobLegend(marks) : clusterLegend(hues));
  }
  byId("map").hidden = rows.length === 0;
  byId("map-title").textContent = nodesShown ? "Devices, coloured by job" : `Ranks${feed.kind ? `, coloured by ${feed.kind}` : ""}`;
}

/** Shows what the address has chosen, and brings it into view if that is news. */
function renderChoice() {
  const { chosen } = currentRoute();
  show(byId("kinds"), kindsPanel(feed.job, feed.kind, chosen));
  const element = grid.choose(chosen);
  byId("details").hidden = rows.length === 0;
  if (choiceChanged(feed.job?.name, element ? chosen : null) && element) {
    for (const shown of [element, byId("details"), element]) shown.scrollIntoView({ block: "nearest" });
  }
}

function choose(chosen) {
  amendRoute({ chosen });
  renderChoice();
}

function render(route) {
  const { job, nodes, events } = feed;
  const nodesShown = !job && !route.job;
  // Once the page has picked a job it keeps to it, whatever is submitted later.
  if (job && currentRoute().job === undefined) amendRoute({ job: job.name });
  renderGrid(nodesShown);
  document.title = job ? `${job.name}: ${isStalled(job) ? "stalled" : job.state} · rankcoord` : "rankcoord";
  show(byId("jobs"), jobList(feed, nodesShown));
  show(byId("summary"), job ? jobSummary(job, rows, marks.unfetched) : nodesShown ? clusterSummary(feed, rows) : missingJob(route.job));
  show(byId("faults"), faultsPanel(job ? nodesFor(job, nodes) : nodes, rows));
  show(byId("stacks"), stacksPanel(job));
  show(byId("history"), (job || nodesShown) && historyPanel(events, job));
  renderChoice();
}

function explain(error) {
  if (error.code === "unauthorized") return "This coordinator needs a token. Open the dashboard with `coordctl ui`, which has one.";
  return `${error instanceof RequestError ? "The coordinator is unreachable" : "The dashboard has failed"}: ${error.message}.`;
}

function renderConnection(error) {
  document.body.classList.toggle("stale", Boolean(error));
  byId("connection").textContent = error ? "not connected" : "live";
  byId("trouble").hidden = !error;
  const text = error ? `${explain(error)} Trying again${lastHeard ? `; what is shown dates from ${moment(lastHeard)}` : ""}.` : "";
  if (byId("trouble").textContent !== text) byId("trouble").textContent = text; // or a screen reader would repeat it
}

byId("find").addEventListener("input", ({ target }) => {
  const text = target.value.trim();
  const found = search(rows, text);
  target.ariaInvalid = found === null && text !== "";
  byId("unfound").textContent = found === null && text ? `No ${feed.job ? "rank or node of this job" : "node"} matches` : "";
  choose(found);
});
byId("details").addEventListener("click", ({ target }) => target.id === "close" && choose(null));
document.addEventListener("click", ({ target }) => {
  if (target.dataset.stacks === undefined) return;
  takeStacks(feed.job, target.dataset.stacks, () => {
    show(byId("stacks"), stacksPanel(feed.job));
    byId("stacks").scrollIntoView({ block: "nearest" });
  });
});

let wake = () => {};
addEventListener("hashchange", () => wake());
document.addEventListener("visibilitychange", () => wake());
setInterval(() => {
  if (silence() > longestSilence && byId("trouble").hidden) renderConnection(new RequestError({ message: "no answer" }));
}, longestSilence / 4);

for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  const route = currentRoute();
  try {
    await feed.refresh(route);
    render(route);
    lastHeard = Date.now();
    renderConnection(null);
  } catch (error) {
    renderConnection(error);
  }
  const timer = document.hidden ? undefined : setTimeout(wake, refreshPeriod);
  await woken;
  clearTimeout(timer);
}
