// Numbers, ranges and output, as the API writes them and as people read them.

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const seconds = (s) => (s < 1 ? `${Math.max(Math.round(s * 1000), 1)} ms` : `${s.toFixed(1)} s`);

/** Writes "3" as "rank 3", and "3,8-15" as "ranks 3, 8–15". */
export const ranksIn = (ranges) => `${/\D/.test(ranges) ? "ranks" : "rank"} ${ranges.replaceAll(",", ", ").replaceAll("-", "–")}`;

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/** Reads "3,8-15". */
export function parseRanges(text = "") {
  const numbers = new Set();
  for (const range of text.split(",").filter(Boolean)) {
    const [first, last = first] = range.split("-").map(Number);
    for (let n = first; n <= last; n++) numbers.add(n);
  }
  return numbers;
}

/** Writes ascending numbers as runs: ["3", "8–15"]. */
export function runsOf(numbers) {
  const runs = [];
  for (const n of numbers) {
    const run = runs.at(-1);
    if (run?.last === n - 1) run.last = n;
    else runs.push({ first: n, last: n });
  }
  return runs.map(({ first, last }) => (first === last ? `${first}` : `${first}–${last}`));
}

/** Leaves out what a terminal would not show: colour codes, titles, and all but the last drawing of a line. */
export function plain(text) {
  if (!/[\x1b\r]/.test(text)) return text;
  const lines = text.replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])?/g, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

/** Writes a moment in local time, with its date unless that is today. */
export function moment(text) {
  const time = new Date(text);
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" });
}
