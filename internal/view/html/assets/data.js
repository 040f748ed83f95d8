"use strict";
// The data that timeline.go writes, and the part of it that is in view. The
// scripts of this folder are joined into one, this file first.

/** @typedef {(number|null)[]} Values One for each interval; null is unknown. */
/** @typedef {{name: string, values: Values}} Line */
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
 * @property {string[]} findings Their kinds, worst first.
 * @property {number[]} ends
 * @property {number[]} spans
 * @property {Record<string, Values|undefined>} gauges
 * @property {Line[]} pools
 * @property {Line[]} threads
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
  let from = 0;
  let to = data.ends.at(-1) ?? 0;
  for (const pause of data.pauses) {
    from = Math.min(from, pause.end - pause.duration);
    to = Math.max(to, pause.end);
  }
  return { from, to: Math.max(to, from + 1) };
}

/**
 * Groups the intervals in view into at most about `most` bins.
 * @param {Timeline} data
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
 * @param {Timeline} data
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
