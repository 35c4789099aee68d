// Keeps a copy of what the page shows. Small answers are asked for at every
// refresh. Large ones are not: a plan once for each generation, and the nodes
// the more seldom the more of them there are.

const answerTimeout = 20_000;
const eventsKept = 2000;

// The most bytes a millisecond that are spent on the list of nodes: when an
// event says that it has changed, and otherwise.
const urgentRate = 500;
const idleRate = 25;

/** A request's failure. It has a code if the coordinator, or the proxy before it, has answered. */
export class RequestError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

let askedAt = null;

/** How many milliseconds the coordinator has left the feed's latest request without the start of an answer. */
export const silence = () => (askedAt === null ? 0 : performance.now() - askedAt);

async function getText(path, parameters) {
  askedAt = performance.now();
  return request(path, parameters, () => (askedAt = null));
}

/** Returns an answer's text, and calls answered once it has begun or failed to. */
export async function request(path, parameters = {}, answered = () => {}) {
  let refusal;
  try {
    const options = { cache: "no-store", signal: AbortSignal.timeout(answerTimeout) };
    const response = await fetch(`v1/${path}?${new URLSearchParams(parameters)}`, options).finally(answered);
    if (response.ok) return await response.text();
    refusal = (await response.json()).error;
  } catch {
    // Browsers give no reason that is worth showing.
  }
  throw new RequestError(refusal ?? { message: "no answer" });
}

const get = async (path, parameters) => JSON.parse(await getText(path, parameters));

/** Is null for what does not exist, yet or any more. */
async function getIfThere(path, parameters) {
  try {
    return await get(path, parameters);
  } catch (error) {
    if (["not_found", "gone", "waiting"].includes(error.code)) return null;
    throw error;
  }
}

export const isOver = (job) => ["succeeded", "failed"].includes(job?.state);

/** The kinds of group that are worth a look: those with more than one rank in each. */
export function kindsOf(job) {
  const [everyone, ...others] = job?.locality ?? [];
  return everyone ? [...others.filter((kind) => kind.groups < job.world_size), everyone] : [];
}

/** Feed's nodes, plan and groups are replaced only when they differ, so they can be compared by identity. */
export class Feed {
  jobs = [];
  events = [];
  nodes = [];
  job = null;
  plan = null;
  kind = null;
  groups = null;

  #nodesText = "";
  #nodesFetched = -Infinity;
  #nodesStale = false;
  #groupsKey = "";

  /** Catches up. An undefined job name means the first job that is not over, and null means none. */
  async refresh({ job: name, kind }) {
    await this.#refreshEvents();
    this.jobs = (await get("jobs")).jobs;
    this.#updateTimings();
    await this.#refreshJob(name === undefined ? (this.jobs.find((job) => !isOver(job)) ?? this.jobs[0])?.name : name, kind);
    await this.#refreshNodes();
  }

  async #refreshEvents() {
    const after = this.events.at(-1)?.sequence ?? 0;
    const { events } = await get("events", { after });
    if (events.length === 0) return;
    const startedOver = events[0].sequence <= after; // as after a restore
    this.events = (startedOver ? events : this.events.concat(events)).slice(-eventsKept);
    this.#nodesStale = true;
  }

  /** A generation's event is filled in after it has been fetched, and its job has the same figures. */
  #updateTimings() {
    const jobs = new Map(this.jobs.map((job) => [job.uid, job]));
    for (const event of this.events) {
      const job = jobs.get(event.uid);
      if (event.type === "generation" && event.generation === job?.generation) event.timing = job.timing ?? event.timing;
    }
  }

  async #refreshNodes() {
    const rest = this.#nodesText.length / (this.#nodesStale ? urgentRate : idleRate);
    if (performance.now() < this.#nodesFetched + rest) return;
    const text = await getText("nodes");
    if (text !== this.#nodesText) this.nodes = JSON.parse(text).nodes;
    this.#nodesText = text;
    this.#nodesFetched = performance.now();
    this.#nodesStale = false;
  }

  async #refreshJob(name, wantedKind) {
    const path = `jobs/${encodeURIComponent(name)}`;
    const job = this.jobs.some((job) => job.name === name) ? await getIfThere(path) : null;

    let plan = this.plan;
    if (isOver(job)) {
      if (this.job?.uid !== job.uid || !isOver(this.job)) plan = await getIfThere(`${path}/last-plan`, { uid: job.uid });
      job.locality = plan?.locality;
    } else if (plan?.uid !== job?.uid || plan?.generation !== job?.generation) {
      plan = job?.locality ? await getIfThere(`${path}/plan`, { uid: job.uid }) : null;
    }

    const kinds = kindsOf(job).map(({ kind }) => kind);
    const kind = [wantedKind, "tp", kinds[0]].find((kind) => kinds.includes(kind));
    const key = plan && kind ? `${plan.uid} ${plan.world_size} ${kind}` : "";
    let groups = this.groups;
    if (key !== this.#groupsKey) {
      const answer = key ? await getIfThere(`${path}/plan/groups`, { uid: plan.uid, kind }) : null;
      // After a resize between the two requests, the next refresh tries again.
      groups = answer && answer.world_size === plan.world_size ? answer.groups : null;
      this.#groupsKey = groups ? key : "";
    }
    this.#nodesStale ||= job?.spares?.join() !== this.job?.spares?.join(); // no event tells of that
    Object.assign(this, { job, plan, kind, groups });
  }
}
