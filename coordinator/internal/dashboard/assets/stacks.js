// The workers' stacks. Taking them involves every node, so it happens only when the user asks.

import { h, more } from "./dom.js";
import { isOver, request } from "./feed.js";
import { stack } from "./progress.js";
import { count, moment, ranksIn } from "./text.js";

const mostStacks = 5;

let taken = {};

/** Takes the stack of one rank, or with none of every rank. changed is called at the start and at the end. */
export async function takeStacks({ name, uid }, rank, changed) {
  const mine = (taken = { uid, status: "Asking the workers…" });
  changed();
  try {
    mine.answer = JSON.parse(await request(`jobs/${encodeURIComponent(name)}/stacks`, rank ? { uid, rank } : { uid }));
    mine.status = `Taken at ${moment(Date.now())}, in generation ${mine.answer.generation}`;
  } catch (error) {
    mine.status = `They could not be taken: ${error.message}`;
  }
  changed();
}

const stackItem = ({ ranks, note, frames, threads }) =>
  h("li", {}, h("b", {}, ranksIn(ranks)), note && `: ${note}`, frames?.length > 0 && stack(frames),
    threads?.length > 0 && more(count(threads.length, "other thread"), threads.map(stack)));

export function stacksPanel(job) {
  const { status, answer } = taken.uid === job?.uid ? taken : {};
  const live = job?.generation > 0 && !isOver(job);
  if (!live && !answer) return null;
  const items = (answer?.stacks ?? []).map(stackItem);
  const rest = items.splice(mostStacks);
  const missing = Object.entries(answer?.missing ?? {}).map(([node, why]) => h("li", {}, h("b", {}, node), `: ${why}`));
  return [
    h("div", { class: "toolbar" }, h("h2", {}, "Stacks"), h("small", { role: "status" }, status),
      live && h("button", { "data-stacks": "" }, "Take every rank's")),
    items.length > 0 && h("ul", {}, items),
    rest.length > 0 && more(`and ${count(rest.length, "other stack")}`, h("ul", {}, rest)),
    missing.length > 0 && more(`${count(missing.length, "node")} gave no answer`, h("ul", {}, missing)),
  ];
}
