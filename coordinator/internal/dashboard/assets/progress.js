// What holds a job up: a stall, slow ranks, and the time that a start has taken.

import { badge, h, more, notice, output } from "./dom.js";
import { rankLink } from "./route.js";
import { moment, number, ranksIn, seconds } from "./text.js";

const mostWaits = 3;

const spans = ["noticing", "stopping", "planning", "starting", "first_collective"];

/** A rank that is only busy, as in a save, is no cause for alarm. */
export const isStalled = (job) => Boolean(job?.stall) && job.stall.verdict !== "working";

/** The job's state, and beside it what keeps the job from advancing. */
export const stateBadges = (job) => [
  badge(job.state),
  isStalled(job) ? badge("stalled", "failed") : job.slow?.length > 0 && badge("slow"),
];

/** Shows frames as Python does, with the innermost last. */
export const stack = (frames) => output(frames.toReversed().join("\n"));

function waitItem({ ranks, for: awaited, group, members, operation }) {
  const where = [group && `group ${group}`, members && ranksIn(members)].filter(Boolean).join(", ");
  return h("li", {}, `${ranksIn(ranks)} in `, h("code", {}, operation), awaited && `, waiting for ${ranksIn(awaited)}`, where && h("small", {}, ` (${where})`));
}

export function stallNotice(job) {
  const { since, verdict, summary, culprits, waits = [], more_waits: unlisted } = job.stall;
  const [first, ...others] = (culprits ?? []).map(({ rank, node, pid, doing, stack: frames }) =>
    h("div", { class: "blamed", "data-key": rank }, rankLink(job, rank), ` on ${node}`, pid > 0 && `, pid ${pid}`, doing && `, ${doing}`, frames && stack(frames)));
  const items = waits.map(waitItem).concat(unlisted ? h("li", {}, `and ${number(unlisted)} that are not listed`) : []);
  const rest = items.splice(mostWaits);
  return notice("stall", isStalled(job) ? "failed" : "plain", `${isStalled(job) ? "No progress" : "Busy"} since ${moment(since)} (${verdict}):`, summary,
    h("div", { class: "halves" },
      first && h("div", {}, first, others.length > 0 && more(`and ${number(others.length)} more`, others)),
      items.length > 0 && h("div", { class: "waits" }, h("ul", {}, items), rest.length > 0 && more(`and ${number(rest.length)} more`, h("ul", {}, rest)))));
}

export const slowNotice = (job) =>
  notice("slow", "slow", "Slow:", job.slow.map(({ rank, node, ratio }, i) =>
    h("span", {}, i > 0 && "; ", rankLink(job, rank), ` on ${node} makes each step ${Math.round((ratio - 1) * 100)}% longer`)));

/** Draws where a generation's start has spent its time. */
export function timingBar(timing) {
  const measured = spans.filter((span) => timing?.[span] > 0);
  if (measured.length === 0) return null;
  const total = measured.reduce((sum, span) => sum + timing[span], 0);
  const how = timing.warm ? "warm" : timing.starting > 0 ? "cold" : "so far";
  return h("div", { class: "timing" },
    h("div", { class: "bar" }, measured.map((span) => h("i", { class: span, style: `flex-grow: ${(100 * timing[span]) / total}` }))),
    h("ul", { class: "key" },
      h("li", {}, h("strong", {}, `${seconds(total)}, ${how}`)),
      measured.map((span) => h("li", {}, h("i", { class: span }), `${span.replace("_", " ")} ${seconds(timing[span])}`))));
}
