// Turns the API's answers into what the grid draws, and touches no element.
//
// A row is {name, node, path, nvlink, spare, cells}, where node is the entry in
// the list of nodes, if there still is one. A cell is {device, rank, localRank, spare};
// it has no rank unless the job uses it, and no device on the CPU.

import { naturalOrder } from "./text.js";

const deviceKey = (device) => `${device.kind} ${device.index} ${device.partition ?? ""}`;

const rowOf = (node) => ({
  name: node.name,
  node,
  path: node.topology ?? [],
  nvlink: node.nvlink_domain,
  cells: (node.devices ?? []).map((device) => ({ device })),
});

/** The nodes that a job can use: its own launchers, or else the daemon agents. */
export const nodesFor = (job, nodes) => nodes.filter((node) => node.launcher === (job.launched ? job.name : undefined));

export const clusterRows = (nodes) => nodes.map(rowOf);

/** A plan's nodes in the order of their ranks, then the spares. */
export function jobRows(job, plan, nodes) {
  const byName = new Map(nodesFor(job, nodes).map((node) => [node.name, node]));
  const seated = (plan?.nodes ?? []).map((seat) => ({
    ...rowOf(seat),
    node: byName.get(seat.name),
    cells: seatCells(seat, byName.get(seat.name)),
  }));
  return seated.concat((job.spares ?? []).map((name) => spareRow(job, name, byName.get(name))));
}

/** A spare's other devices may be free, or another job's. */
function spareRow(job, name, node) {
  const row = rowOf(node ?? { name });
  return { ...row, node, spare: true, cells: row.cells.map(({ device }) => ({ device, spare: device.job === job.name })) };
}

function seatCells(seat, node) {
  const ranked = (localRank, device) => ({ device, localRank, rank: seat.first_rank + localRank });
  if (!seat.devices) return Array.from({ length: seat.ranks }, (_, localRank) => ranked(localRank));

  const unused = new Map((node?.devices ?? []).map((device) => [deviceKey(device), device]));
  const perRank = seat.devices.length / seat.ranks;
  const cells = seat.devices.map((planned, i) => {
    const device = unused.get(deviceKey(planned)) ?? planned; // the node's entry has its health too
    unused.delete(deviceKey(planned));
    return ranked(Math.floor(i / perRank), device);
  });
  return cells.concat([...unused.values()].map((device) => ({ device }))).sort((a, b) => a.device.index - b.device.index);
}

/** Nests rows under their switches and NVLink domains, as {name, rows, children}. Rows in one domain keep their order. */
export function byTopology(rows) {
  const domain = (name) => ({ name, rows: [], children: new Map() });
  const root = domain("");
  const placed = rows.map((row) => ({ row, path: row.nvlink ? [...row.path, `NVLink ${row.nvlink}`] : row.path }));
  placed.sort((a, b) => naturalOrder(a.path.join("/"), b.path.join("/")));
  for (const { row, path } of placed) {
    let at = root;
    for (const name of path) {
      if (!at.children.has(name)) at.children.set(name, domain(name));
      at = at.children.get(name);
    }
    at.rows.push(row);
  }
  return root;
}

/** Says what is wrong with a node, as a list of {what, why, urgency}. A drain, which somebody meant, has the least urgency. */
export function faultsOf(node) {
  const failed = (node.devices ?? []).filter((device) => device.health === "failed");
  return [
    node.state !== "ready" && { what: node.state, why: node.reason, urgency: node.drained ? 1 : 3 },
    node.drained && { what: "drained", why: node.drain_reason, urgency: 0 },
    node.unfit && { what: "unfit", why: node.unfit, urgency: 2 },
    node.held_out && { what: "held out", why: node.held_out_reason, urgency: 1 },
    ...failed.map((device) => ({ what: "device failed", why: `${device.kind} ${device.index}: ${device.reason ?? "no reason given"}`, urgency: 2 })),
  ].filter(Boolean);
}

/**
 * Returns the rank, or the name of the node, that a search means, or null. A bare
 * number is a rank if there is one, and an exact name beats one that has the text in it.
 */
export function search(rows, text) {
  const rank = Number(/^(?:rank[\s:=#]*)?(\d+)$/i.exec(text)?.[1]);
  if (rows.some((row) => row.cells.some((cell) => cell.rank === rank))) return rank;
  const wanted = text.toLowerCase().replace(/^node[\s:=]+/, "");
  const named = (fits) => rows.find((row) => fits(row.name.toLowerCase()))?.name;
  return (wanted && (named((name) => name === wanted) ?? named((name) => name.includes(wanted)))) || null;
}
