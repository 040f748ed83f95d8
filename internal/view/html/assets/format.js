// Figures and times, spelt as internal/units spells them, and the ticks of axes.

/** @typedef {{format: (value: number) => string, binary?: boolean, whole?: boolean}} Unit */

/**
 * Rounds as Go does: a tie goes to the even digit.
 * @param {number} value
 * @param {number} places
 */
function fixed(value, places) {
  const [, even] = value.toFixed(places + 24).match(/^(.*[02468])\.?50{23}$/) ?? [];
  return even ?? value.toFixed(places);
}

/** @param {number} value */
function digits(value) {
  return fixed(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number} ms */
function duration(ms) {
  const ns = Math.round(ms * 1e6);
  /** @param {number} unit */
  const inUnits = (unit) => digits(Math.floor(ns / unit) + (ns % unit) / unit);
  if (ns === 0) return "0";
  if (ns < 999.5e3) return `${digits(ns / 1e3)} µs`;
  if (ns < 999.5e6) return `${digits(ns / 1e6)} ms`;
  if (ns < 600e9) return `${inUnits(1e9)} s`;
  return ns < 3 * 3600e9 ? `${inUnits(60e9)} min` : `${inUnits(3600e9)} h`;
}

/** @param {number} n */
function bytes(n) {
  if (n < 1000) return `${Math.round(n)} B`;
  let unit = 0;
  for (n /= 1024; n >= 999.5 && unit < 5; unit++) n /= 1024;
  return `${digits(n)} ${"KMGTPE"[unit]}iB`;
}

/** @param {number} ratio */
function percent(ratio) {
  return `${fixed(ratio * 100, ratio > 0 && ratio < 0.0995 ? 1 : 0)}%`;
}

/** @param {number} n */
function count(n) {
  return Math.round(n).toLocaleString("en");
}

/** @type {Record<"cores"|"share"|"bytes"|"rate"|"count"|"perSecond"|"duration", Unit>} */
const UNITS = {
  cores: { format: (v) => String(Number(v.toFixed(3))) },
  share: { format: percent },
  bytes: { format: bytes, binary: true, whole: true },
  rate: { format: (v) => `${bytes(v)}/s`, binary: true, whole: true },
  count: { format: count, whole: true },
  perSecond: { format: (v) => `${digits(v)}/s`, whole: true },
  duration: { format: duration },
};

/**
 * Spells a round value of an axis, without the zeros at the end of its decimals.
 * @param {number} value
 * @param {Unit} unit
 */
function tickLabel(value, unit) {
  return value ? unit.format(value).replace(/(\.\d*[1-9])0+(?!\d)|\.0+(?!\d)/, "$1") : "0";
}

/**
 * Returns round values from 0 to `highest` or just above, about `count` steps apart.
 * @param {number} highest
 * @param {number} count
 * @param {Unit} unit
 */
function valueTicks(highest, count, unit) {
  const rough = Math.max((highest > 0 ? highest : 1) / count, unit.whole ? 1 : 0.001);
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 5, 10].find((m) => m * power >= rough * 0.999) ?? 10;
  const step = unit.binary ? 2 ** Math.ceil(Math.log2(rough)) : round * power;
  const steps = Math.max(1, Math.ceil(highest / step - 0.02));
  return Array.from({ length: steps + 1 }, (_, i) => i * step);
}

const DAY = 86400e3;
const TIME_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 10e3, 15e3, 30e3, 60e3, 120e3, 300e3, 600e3, 900e3, 1800e3,
  3600e3, 7200e3, 10800e3, 21600e3, 43200e3];

/**
 * Returns at most about `count` round times in view, with their labels.
 * @param {number} origin
 * @param {Period} view
 * @param {number} count
 */
function timeTicks(origin, view, count) {
  const rough = (view.to - view.from) / count;
  const step = TIME_STEPS.find((s) => s >= rough) ?? Math.ceil(rough / DAY) * DAY;
  const ticks = [];
  for (let t = Math.ceil((origin + view.from) / step) * step; t <= origin + view.to; t += step) {
    const label = t % DAY === 0 ? new Date(t).toISOString().slice(0, 10) : clock(t, step);
    ticks.push({ at: t - origin, label });
  }
  return ticks;
}

/**
 * Gives a time of day, as finely as `step` needs.
 * @param {number} t Milliseconds since 1970, on the recording's clock.
 * @param {number} step
 */
function clock(t, step) {
  const end = step < 1e3 ? -1 : step < 60e3 ? -5 : -8;
  return new Date(t).toISOString().slice(-13, end);
}

/**
 * Gives a period, as in "09:30:15 to 09:30:29 (14.0 s)".
 * @param {number} origin
 * @param {Period} period
 */
function periodLabel(origin, { from, to }) {
  const step = Math.min((to - from) / 5, 1e3);
  return `${clock(origin + from, step)} to ${clock(origin + to, step)} (${duration(to - from)})`;
}
