// The data that timeline.go writes, and the part of it that is in view. The
// scripts of this folder are joined into one, this file first.

/** @typedef {(number|null)[]} Values One for each interval; null is unknown. */
/** @typedef {{name: string, values: Values}} Line */
/** @typedef {Line & {colour: number}} ColouredLine */
/** @typedef {{ends: number[], spans: number[]}} Intervals */
/**
 * @typedef {object} Busiest
 * @property {number[]} ends
 * @property {number[]} spans
 * @property {ColouredLine[]} pools
 * @property {Values} others
 * @property {ColouredLine[]} threads
 * @property {{name: string, lines: Line[]}[]} states
 */
/** @typedef {Period & {lane: string, style: string, text: string}} Mark An incident, a thread dump or the JVM's end. */
/** @typedef {Period & {span: number, rows: number[][]}} Slot Its span and its rows' times are in nanoseconds. */
/**
 * @typedef {object} Pause Times are in milliseconds.
 * @property {number} end
 * @property {number} duration
 * @property {number|null} sync
 * @property {number|null} throttled
 * @property {boolean} gc
 * @property {string} purpose
 * @property {string} why
 */
/** @typedef {{end: number, before: number, after: number, full: boolean, collector: string}} Collection */
/**
 * @typedef {object} Timeline Times are in milliseconds from the origin.
 * @property {number} origin
 * @property {number} pid
 * @property {string[]} findings Their kinds, worst first.
 * @property {number[]} ends
 * @property {number[]} spans
 * @property {Record<string, Values|undefined>} gauges
 * @property {Busiest} busiest
 * @property {Mark[]} marks
 * @property {Slot[]} ledger
 * @property {number} stacksFrom
 * @property {Pause[]} pauses
 * @property {Collection[]} gcs
 * @property {boolean} thinned
 */
/** @typedef {{from: number, to: number}} Period */
/** @typedef {Period & {first: number, last: number}} Bin Intervals in a row, drawn as one. */

/**
 * Returns the period that a timeline covers.
 * @param {Timeline} data
 * @returns {Period}
 */
function extent(data) {
  let from = data.ends.length ? data.ends[0] - data.spans[0] : 0;
  let to = data.ends.at(-1) ?? 0;
  for (const pause of data.pauses) {
    from = Math.min(from, pause.end - pause.duration);
    to = Math.max(to, pause.end);
  }
  for (const mark of data.marks) to = Math.max(to, mark.to);
  return { from, to: Math.max(to, from + 1) };
}

/**
 * Groups the intervals in view into at most about `most` bins.
 * @param {Intervals} data
 * @param {Period} view
 * @param {number} most
 * @returns {Bin[]}
 */
function binsIn(data, view, most) {
  const shortest = (view.to - view.from) / most;
  /** @type {Bin[]} */
  const bins = [];
  data.ends.forEach((to, i) => {
    const from = to - data.spans[i];
    if (to <= view.from || from >= view.to) return;
    const open = bins.at(-1);
    const adjoins = open && from - open.to < data.spans[i] / 2;
    // The last interval of a run can be too brief for its rates to mean much.
    const brief = data.spans[i] < data.spans[i - 1] / 10;
    if (adjoins && (brief || open.to - open.from < shortest)) {
      open.to = to;
      open.last = i;
    } else {
      bins.push({ from: adjoins ? open.to : from, to, first: i, last: i });
    }
  });
  return bins;
}

/**
 * Returns a bin's highest value if `peak` is set, and else its mean over time.
 * @param {Intervals} data
 * @param {Values} values
 * @param {Bin} bin
 * @param {boolean|undefined} peak
 * @returns {number|null}
 */
function valueIn(data, values, bin, peak) {
  let sum = 0;
  let time = 0;
  let highest = null;
  for (let i = bin.first; i <= bin.last; i++) {
    const value = values[i];
    if (value === null) continue;
    sum += value * data.spans[i];
    time += data.spans[i];
    highest = Math.max(highest ?? value, value);
  }
  return peak || time === 0 ? highest : sum / time;
}

/**
 * Keeps, of the events in view, the best in each of `slots` equal parts of it.
 * @template {{end: number, duration?: number}} T
 * @param {T[]} events In time order.
 * @param {Period} view
 * @param {number} slots
 * @param {(a: T, b: T) => boolean} better
 * @returns {T[]}
 */
function thin(events, view, slots, better) {
  /** @type {Map<number, T>} */
  const best = new Map();
  for (const event of events) {
    if (event.end < view.from || event.end - (event.duration ?? 0) > view.to) continue;
    const slot = Math.floor(((event.end - view.from) / (view.to - view.from)) * slots);
    const held = best.get(slot);
    if (!held || better(event, held)) best.set(slot, event);
  }
  return [...best.values()];
}

/**
 * Returns the points that a size passes through, as a run for each stretch in which it
 * is known. A size is measured at the end of an interval, and on both sides of a collection.
 * @param {Bin[]} bins
 * @param {Values} values For each bin.
 * @param {number|null} earlier The size at the start of the first bin.
 * @param {Collection[]} gcs In time order.
 * @returns {[number, number][][]} Times and sizes.
 */
function runsOf(bins, values, earlier, gcs) {
  /** @type {[number, number][][]} */
  const runs = [];
  let next = 0;
  bins.forEach(({ from, to }, b) => {
    const value = values[b];
    if (value === null) return;
    while (gcs[next]?.end <= from) next++;
    const continues = b > 0 && values[b - 1] !== null && bins[b - 1].to === from;
    if (!continues) runs.push([[from, (b === 0 ? earlier : null) ?? (gcs[next]?.end <= to ? gcs[next].before : value)]]);
    const run = runs[runs.length - 1];
    for (; gcs[next]?.end <= to; next++) run.push([gcs[next].end, gcs[next].before], [gcs[next].end, gcs[next].after]);
    run.push([to, value]);
  });
  return runs;
}

/**
 * Cuts a run to a period.
 * @param {[number, number][]} run
 * @param {Period} view
 * @returns {[number, number][]}
 */
function runIn(run, view) {
  return run.slice(1).flatMap(([t1, v1], i) => {
    const [t0, v0] = run[i];
    if (t1 < view.from || t0 > view.to) return [];
    /** @type {(t: number) => [number, number]} */
    const at = (t) => [t, v0 + ((v1 - v0) * (t - t0)) / (t1 - t0)];
    return [t0 < view.from ? at(view.from) : run[i], t1 > view.to ? at(view.to) : run[i + 1]];
  });
}
