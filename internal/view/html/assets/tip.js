// What a chart has at one place, for its tooltip.

/**
 * @typedef {object} Place
 * @property {number} pixel The distance from the chart's left edge.
 * @property {Pause} [pause] Given if it is not to be guessed from the pixel.
 * @property {Mark} [mark] The same.
 * @property {number} [lane] The lane of marks that the pointer is in.
 */

/**
 * Returns the places that the arrow keys stop at, from left to right.
 * @param {Chart} chart
 * @param {Frame} frame
 * @returns {Place[]}
 */
function placesOf(chart, { x, bins, pauses, marks }) {
  if (chart.pauses) return pauses.map((pause) => ({ pixel: (x(pause.end - pause.duration) + x(pause.end)) / 2, pause }));
  if (chart.marks) return marks.map((mark) => ({ pixel: x(mark.from), mark })).sort((a, b) => a.pixel - b.pixel);
  return bins.map((bin) => ({ pixel: (x(bin.from) + x(bin.to)) / 2 }));
}

/**
 * @param {HTMLElement} tip
 * @param {string} name
 * @param {string} colour
 * @param {string} value
 */
function appendValue(tip, name, colour, value) {
  const line = append(tip, "div", "row");
  appendKey(line, { name, colour, shape: "area" });
  append(line, "b", "", value);
}

/**
 * Fills a tooltip.
 * @param {HTMLElement} tip
 * @param {Chart} chart
 * @param {Frame} frame
 * @param {number} origin
 * @param {Place} place
 */
function describe(tip, chart, frame, origin, place) {
  const { x } = frame;
  const { pixel } = place;
  const bin = frame.bins.findIndex((b) => x(b.to) >= pixel && x(b.from) <= pixel);
  if (bin >= 0 && !chart.pauses) {
    const { from, to } = frame.bins[bin];
    const when = clock(origin + to, Math.min((to - from) * 1.1, 1e3));
    const isSize = chart.series[0]?.peak && frame.bins[bin].first === frame.bins[bin].last;
    append(tip, "div", "when", isSize ? `at ${when}` : `${when}, over ${duration(to - from)}`);
    chart.series.forEach((series, i) => {
      const value = frame.values[i][bin];
      appendValue(tip, series.name, series.colour, value === null ? "-" : (series.shape === "band" ? UNITS.share : chart.unit).format(value));
    });
  }
  /** @type {(from: number, to: number) => boolean} */
  const near = (from, to) => x(from) - 8 <= pixel && pixel <= x(to) + 8;
  const pause = place.pause ?? frame.pauses.filter((p) => near(p.end - p.duration, p.end)).sort((a, b) => b.duration - a.duration)[0];
  if (pause) describePause(tip, pause, origin);
  /** @param {Collection} g */
  const distance = (g) => Math.abs(x(g.end) - pixel);
  const gc = frame.gcs.filter((g) => near(g.end, g.end)).sort((a, b) => distance(a) - distance(b))[0];
  if (gc) appendValue(tip, gc.collector, gc.full ? "alarm" : "gc", `${bytes(gc.before)} → ${bytes(gc.after)}`);
  const marks = frame.marks.filter((m) => near(m.from, m.to));
  const mark = place.mark ?? marks.find((m) => m.lane === lanesOf(chart.marks ?? [])[place.lane ?? -1]) ?? marks[0];
  if (mark) {
    append(tip, "div", "when", mark.to > mark.from ? periodLabel(origin, mark) : clock(origin + mark.from, 1e3));
    append(tip, "b", "", mark.lane);
    append(tip, "div", "", mark.text);
  }
}

/**
 * @param {HTMLElement} tip
 * @param {Pause} pause
 * @param {number} origin
 */
function describePause(tip, pause, origin) {
  append(tip, "div", "when", `${clock(origin + pause.end, 1)}, paused ${duration(pause.duration)}`);
  append(tip, "b", "", pause.purpose);
  if (pause.sync !== null) {
    appendValue(tip, "reaching the safepoint", "sync", duration(pause.sync));
    appendValue(tip, "work", pause.gc ? "gc" : "work", duration(Math.max(0, pause.duration - pause.sync)));
  }
  append(tip, "div", "", pause.why);
}
