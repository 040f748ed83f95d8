// Figures and times, spelt as internal/units spells them, and the ticks of axes.

/** @typedef {{format: (value: number) => string, binary?: boolean, whole?: boolean}} Unit */

/** @param {number} value */
function digits(value) {
  return value >= 999.5 ? Math.round(value).toLocaleString("en") : String(Number(value.toPrecision(3)));
}

/** @param {number} ms */
function duration(ms) {
  if (ms === 0) return "0";
  if (ms < 0.9995) return `${digits(ms * 1e3)} µs`;
  if (ms < 999.5) return `${digits(ms)} ms`;
  if (ms < 600e3) return `${digits(ms / 1e3)} s`;
  return ms < 3 * 3600e3 ? `${digits(ms / 60e3)} min` : `${digits(ms / 3600e3)} h`;
}

/** @param {number} n */
function bytes(n) {
  let unit = 0;
  for (; n >= 999.5 && unit < 6; unit++) n /= 1024;
  return n === 0 ? "0" : `${digits(n)} ${unit ? `${" KMGTPE"[unit]}i` : ""}B`;
}

/** @type {Record<"cores"|"share"|"bytes"|"rate"|"count"|"perSecond"|"duration", Unit>} */
const UNITS = {
  cores: { format: (v) => String(Number(v.toFixed(3))) },
  share: { format: (v) => `${Number((v * 100).toFixed(2))}%` },
  bytes: { format: bytes, binary: true, whole: true },
  rate: { format: (v) => (v ? `${bytes(v)}/s` : "0"), binary: true, whole: true },
  count: { format: (v) => Math.round(v).toLocaleString("en"), whole: true },
  perSecond: { format: (v) => (v ? `${digits(v)}/s` : "0"), whole: true },
  duration: { format: duration },
};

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
