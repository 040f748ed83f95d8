// The rows that tables have for a part of the recording.

/**
 * @typedef {object} Sums The slots of a ledger that a view touches.
 * @property {Period} period
 * @property {number} span In nanoseconds.
 * @property {Map<number, number[][]>} rows For each row's id, its entries. An entry is the id and then the sums.
 */
/** @typedef {{name: string, own: number, total: number}} Method */

/** The id of the ledger's row for the JVM's CPU time, and for the time in which thread states were seen. */
const WHOLE_JVM = 1;
/** The most rows that the tables of pauses and of methods have for a part. */
const MOST_ROWS = 100;

/**
 * @param {Slot[]} ledger
 * @param {Period} view
 * @returns {Sums}
 */
function sumsIn(ledger, view) {
  const slots = ledger.filter((slot) => slot.to > view.from && slot.from < view.to);
  /** @type {Sums["rows"]} */
  const rows = new Map();
  for (const entry of slots.flatMap((slot) => slot.rows)) {
    if (!rows.has(entry[0])) rows.set(entry[0], []);
    rows.get(entry[0])?.push(entry);
  }
  const period = slots.length ? { from: slots[0].from, to: slots[slots.length - 1].to } : view;
  return { period, span: slots.reduce((sum, slot) => sum + slot.span, 0), rows };
}

/**
 * @param {Sums} sums
 * @param {number} id
 * @param {number} index
 * @param {(a: number, b: number) => number} [combine]
 */
function sumOf(sums, id, index, combine = (a, b) => a + b) {
  return (sums.rows.get(id) ?? []).reduce((sum, entry) => combine(sum, entry[index + 1] ?? 0), 0);
}

/** @type {(part: number, whole: number) => number} */
const shareOf = (part, whole) => (whole > 0 ? part / whole : 0);

/**
 * How a sum is spelt in each format that table.go gives a column. A share is also drawn as a bar.
 * @type {Record<string, (value: number, sums: Sums) => {text: string, share?: number}>}
 */
const CELLS = {
  none: () => ({ text: "" }),
  count: (n) => ({ text: count(n) }),
  bytes: (n) => ({ text: bytes(n) }),
  duration: (ns) => ({ text: duration(ns / 1e6) }),
  peak: (ns) => ({ text: duration(ns / 1e6) }),
  ofCore: (ns, sums) => barCell(shareOf(ns, sums.span)),
  ofJVM: (ns, sums) => barCell(shareOf(ns, sumOf(sums, WHOLE_JVM, 0))),
  threads: (ns, sums) => ({ text: fixed(shareOf(ns, sumOf(sums, WHOLE_JVM, 1)), 1) }),
};

/** @param {number} share */
function barCell(share) {
  return { text: percent(share), share };
}

/**
 * Returns copies of the rows that did anything, with the figures of the sums.
 * @param {Table} table
 * @param {Sums} sums
 */
function summedRows(table, sums) {
  return table.whole.filter((row) => !row.dataset.id || sums.rows.has(Number(row.dataset.id))).map((whole) => {
    const row = /** @type {HTMLTableRowElement} */ (whole.cloneNode(true));
    for (const { cellIndex, dataset: { format, sum } } of table.headings) {
      const cell = row.cells[cellIndex];
      if (!format) continue;
      const known = row.dataset.id && cell.dataset.v !== "-1";
      const value = known ? sumOf(sums, Number(row.dataset.id), Number(sum), format === "peak" ? Math.max : undefined) : -1;
      const { text, share = 0 } = known ? CELLS[format](value, sums) : { text: "-" };
      Object.assign(cell, { textContent: text, hidden: format === "none" }).dataset.v = String(value);
      cell.style.setProperty("--w", `${Math.round(100 * Math.min(1, share))}%`);
    }
    return row;
  });
}

/**
 * Appends a cell with a figure.
 * @param {HTMLTableRowElement} row
 * @param {number|null} value
 * @param {(value: number) => string} format
 */
function appendFigure(row, value, format) {
  append(row, "td", "n", value === null ? "-" : format(value)).dataset.v = String(value ?? -1);
}

/**
 * @param {Pause[]} pauses
 * @param {number} origin
 */
function pauseRows(pauses, origin) {
  return [...pauses].sort((a, b) => b.duration - a.duration).slice(0, MOST_ROWS).map((pause) => {
    const row = document.createElement("tr");
    const when = append(row, "td", "");
    when.dataset.v = String(pause.end);
    Object.assign(append(when, "a", "", clock(origin + pause.end, 1)), { href: "#", title: "Show on the charts" }).dataset.pause = String(pause.end);
    appendFigure(row, pause.duration, duration);
    appendFigure(row, pause.sync, duration);
    append(row, "td", "", pause.purpose);
    append(row, "td", "", pause.why);
    return row;
  });
}

/** @param {Pause[]} pauses */
function percentileRows(pauses) {
  const groups = {
    "All pauses": pauses.map((p) => p.duration),
    "For GC": pauses.filter((p) => p.gc).map((p) => p.duration),
    "Not for GC": pauses.filter((p) => !p.gc).map((p) => p.duration),
    "Reaching the safepoint": pauses.flatMap((p) => p.sync ?? []),
  };
  return Object.entries(groups).filter(([, lengths]) => lengths.length).map(([label, lengths]) => {
    const row = document.createElement("tr");
    lengths.sort((a, b) => a - b);
    append(row, "td", "", label);
    appendFigure(row, lengths.length, count);
    appendFigure(row, lengths.reduce((a, b) => a + b), duration);
    for (const q of [0.5, 0.9, 0.99, 0.999, 1]) appendFigure(row, lengths[Math.ceil(q * lengths.length) - 1], duration);
    return row;
  });
}

/**
 * @param {Method[]} methods
 * @param {number} samples
 */
function methodRows(methods, samples) {
  /** @param {"own"|"total"} key */
  const top = (key) => methods.filter((m) => m[key]).sort((a, b) => b[key] - a[key]).slice(0, MOST_ROWS / 2);
  return [...new Set([...top("own"), ...top("total")])].map(({ name, own, total }) => {
    const row = document.createElement("tr");
    append(row, "td", "", name);
    for (const value of [own, total]) appendFigure(row, value, (n) => percent(n / samples));
    return row;
  });
}
