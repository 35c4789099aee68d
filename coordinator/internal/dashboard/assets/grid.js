// Draws nodes × devices, and lights the peers of the rank that is pointed at.

import { h, show } from "./dom.js";
import { byTopology } from "./layout.js";
import { count } from "./text.js";

// With more nodes than this, cells are too many to carry numbers.
const roomyNodes = 64;

/** Steps by the golden ratio, so that neighbours differ, over the hues that do not look like a fault. */
export const hueOf = (index) => 60 + ((190 + index * 103.1) % 270);

export class Grid {
  #root;
  #onPoint;
  #rows = [];
  #spots = new WeakMap(); // from an element to its {row, cell}
  #cellsByRank = [];
  #groupByRank = [];
  #lit = [];
  #pointed = null;
  #chosen = null; // a rank or a node's name, which outlive the elements

  /** onPoint is given {row, cell, group, chosen} as far as they apply, or null. onClick is given what should be chosen. */
  constructor(root, { onPoint, onClick }) {
    this.#root = root;
    this.#onPoint = onPoint;
    root.addEventListener("pointerover", (event) => {
      // The gaps between cells change nothing, or the grid would flicker under a moving pointer.
      const spot = this.#spotAt(event.target);
      if (spot) this.#point(spot);
    });
    root.addEventListener("pointerleave", () => this.#point(null));
    root.addEventListener("click", (event) => {
      const spot = this.#spotAt(event.target);
      const key = spot && (spot.cell?.rank ?? spot.row.name);
      onClick(key === this.#chosen ? null : key);
    });
  }

  /** Replaces every row. Follow it with paint. */
  draw(rows) {
    this.#rows = [];
    this.#cellsByRank = [];
    this.#pointed = null;
    this.#root.classList.toggle("dense", rows.length > roomyNodes);
    this.#root.style.setProperty("--name-length", rows.reduce((longest, row) => Math.max(longest, row.name.length), 0));
    show(this.#root, this.#drawContents(byTopology(rows)));
    this.#root.querySelectorAll(".row").forEach((element, i) => this.#bind(this.#rows[i], element));
  }

  /** Colours ranks by their groups, and other devices by hueOfDevice, which may give undefined. marks has sets of ranks, by class. */
  paint({ groups, marks, hueOfDevice }) {
    this.#groupByRank = [];
    groups.forEach((group, index) => {
      const entry = { ...group, hue: hueOf(index) };
      for (const rank of group.global_ranks) this.#groupByRank[rank] = entry;
    });
    for (const cell of this.#rows.flatMap((row) => row.cells)) {
      const hue = cell.rank === undefined ? hueOfDevice(cell.device) : this.#groupByRank[cell.rank]?.hue;
      if (hue !== cell.hue) cell.element.style.setProperty("--hue", hue ?? null);
      cell.hue = hue;
      cell.element.classList.toggle("coloured", hue !== undefined);
      for (const mark in marks) cell.element.classList.toggle(mark, marks[mark].has(cell.rank));
    }
    this.#point(this.#pointed);
  }

  /** Keeps a rank or a node lit while nothing else is pointed at. It returns the element that stands for it, if there is one. */
  choose(chosen) {
    if (chosen !== this.#chosen) this.#pointed = null;
    this.#chosen = chosen;
    this.#point(this.#pointed);
    const spot = this.#chosenSpot();
    return (spot?.cell ?? spot?.row)?.element;
  }

  #drawContents({ rows, children }) {
    const domains = [...children.values()].map((child) => this.#drawDomain(child));
    return h("div", { class: "contents" }, domains, rows.length > 0 && h("div", { class: "rows" }, rows.map((row) => this.#drawRow(row))));
  }

  #drawDomain(domain) {
    const size = domain.rows.length > 0 && h("span", {}, count(domain.rows.length, "node"));
    const tier = domain.children.size > 0 ? "upper" : "lowest";
    return h("section", { class: `domain ${tier}`, "data-domain": domain.name }, h("h3", {}, domain.name, size), this.#drawContents(domain));
  }

  #drawRow(row) {
    const state = row.node?.state ?? "unlisted";
    const notes = [state !== "ready" && state, row.node?.drained && "drained", row.spare && "spare"].filter(Boolean);
    const labels = Object.entries(row.node?.labels ?? {}).map(([key, value]) => `${key}=${value}`);
    const name = h("div", { class: "name" }, h("b", {}, row.name), h("small", {}, notes.length > 0 && h("em", {}, notes.join(", ")), labels.join(" ")));
    const cells = h("div", { class: "cells" }, row.cells.map((cell) => this.#drawCell(cell)));
    this.#rows.push(row);
    return h("div", { class: ["row", ...notes].join(" "), "data-node": row.name }, name, cells);
  }

  #drawCell({ rank, device, spare }) {
    const marks = ["cell", rank !== undefined && "rank", spare && "spare", device?.health, device?.simulated && "simulated"];
    return h("span", { class: marks.filter(Boolean).join(" "), "data-rank": rank });
  }

  /** Ties a row and its cells to the elements that show them. */
  #bind(row, element) {
    const [name, cells] = element.children;
    row.element = element;
    this.#spots.set(name, { row });
    row.cells.forEach((cell, i) => {
      cell.element = cells.children[i];
      this.#spots.set(cell.element, { row, cell });
      if (cell.rank !== undefined) (this.#cellsByRank[cell.rank] ??= []).push(cell);
    });
  }

  #spotAt(element) {
    return this.#spots.get(element.closest(".cell, .name")) ?? null;
  }

  #chosenSpot() {
    if (typeof this.#chosen === "number") return this.#spots.get(this.#cellsByRank[this.#chosen]?.[0].element);
    const row = this.#rows.find((row) => row.name === this.#chosen);
    return row && { row };
  }

  #point(pointed) {
    this.#pointed = pointed;
    const spot = pointed ?? this.#chosenSpot();
    const rank = spot?.cell?.rank;
    const group = this.#groupByRank[rank];
    const peers = rank === undefined ? [] : (group?.global_ranks ?? [rank]);

    for (const element of this.#lit) element.classList.remove("peer", "pointed");
    this.#lit = peers.flatMap((peer) => this.#cellsByRank[peer] ?? []).map((cell) => cell.element);
    for (const element of this.#lit) element.classList.add("peer");
    if (spot) {
      const { element } = spot.cell ?? spot.row;
      element.classList.add("pointed");
      this.#lit.push(element);
    }
    this.#root.classList.toggle("lit", peers.length > 0);
    this.#onPoint(spot ? { ...spot, group, chosen: (rank ?? spot.row.name) === this.#chosen } : null);
  }
}
