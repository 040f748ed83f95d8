// Draws one chart as SVG.

const MARGIN = { left: 68, right: 12, top: 12, bottom: 20 };

/**
 * @typedef {object} Frame A chart as drawn for one view.
 * @property {(t: number) => number} x
 * @property {(value: number) => number} y
 * @property {Period} view
 * @property {Bin[]} bins
 * @property {Values[]} values For each series, a value for each bin.
 * @property {Pause[]} pauses
 * @property {Collection[]} gcs
 * @property {Mark[]} marks
 */

/**
 * @param {SVGElement} svg
 * @param {Chart} chart
 * @param {Timeline} data
 * @param {Period} view
 * @param {number} width
 * @param {Pause|null} chosen
 * @returns {Frame}
 */
function drawChart(svg, chart, data, view, width, chosen) {
  const inner = Math.max(40, width - MARGIN.left - MARGIN.right);
  const bottom = chart.height - MARGIN.bottom;
  const intervals = chart.intervals ?? data;
  const bins = chart.marks ? [] : binsIn(intervals, view, inner / 2);
  const values = chart.series.map((s) => bins.map((bin) => valueIn(intervals, s.values, bin, s.peak)));
  const pauses = thin(chart.pauses ?? [], view, inner / 2, (a, b) => a === chosen || (b !== chosen && a.duration > b.duration));
  const gcs = thin(chart.gcs ?? [], view, inner / 5, (a, b) => (a.full === b.full ? a.after < b.after : a.full));
  const marks = (chart.marks ?? []).filter((mark) => mark.to >= view.from && mark.from <= view.to);
  const runs = chart.series.map((s, i) => {
    if (!s.peak || !bins.length || s.shape === "limit" || s.shape === "band") return null;
    // The collections just out of view shape the line that leaves it.
    const outside = (chart.gcs ?? []).filter((g) => g.end < view.from || g.end > view.to);
    const steps = s.shape === "area" ? [...gcs, ...outside].sort((a, b) => a.end - b.end) : [];
    return runsOf(bins, values[i], s.values[bins[0].first - 1] ?? null, steps).map((run) => runIn(run, view)).filter((run) => run.length);
  });
  const top = highest(chart, values, [...pauses.map((p) => p.duration), ...gcs.map((g) => g.before), ...runs.flat(2).map((point) => point?.[1] ?? 0)]);
  const ticks = valueTicks(top, chart.height > 90 ? 4 : 2, chart.unit);
  /** @type {Frame} */
  const frame = {
    x: (t) => Math.round(10 * (MARGIN.left + inner * Math.min(1, Math.max(0, (t - view.from) / (view.to - view.from))))) / 10,
    y: (v) => Math.round(10 * (bottom - ((bottom - MARGIN.top) * v) / ticks[ticks.length - 1])) / 10,
    view, bins, values, pauses, gcs, marks,
  };
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${chart.height}`);
  for (const tick of chart.marks ? [] : ticks) {
    shape(svg, "path", { class: "grid", d: `M${MARGIN.left} ${frame.y(tick)}h${inner}` });
    shape(svg, "text", { class: "value", x: MARGIN.left - 8, y: frame.y(tick) + 4 }, tickLabel(tick, chart.unit));
  }
  for (const { at, label } of timeTicks(data.origin, view, inner / 110)) {
    shape(svg, "path", { class: "grid", d: `M${frame.x(at)} ${MARGIN.top}V${bottom + 4}` });
    if (frame.x(at) < width - 36) shape(svg, "text", { class: "time", x: frame.x(at), y: bottom + 16 }, label);
  }
  if (chosen) drawChoice(svg, frame, chosen, bottom);
  drawSeries(svg, chart, frame, runs);
  drawMarks(svg, chart, frame);
  drawPauses(svg, frame);
  drawCollections(svg, frame);
  return frame;
}

/**
 * Returns the highest value that the axis must reach. A limit far above
 * everything else is left off it, or it would flatten the chart.
 * @param {Chart} chart
 * @param {Values[]} values
 * @param {number[]} others What else is drawn.
 */
function highest(chart, values, others) {
  let top = Math.max(0, ...others);
  let limit = 0;
  values[0]?.forEach((_, bin) => {
    let stack = 0;
    chart.series.forEach((series, i) => {
      const value = values[i][bin] ?? 0;
      if (series.shape === "area") stack += value;
      if (series.shape === "line") top = Math.max(top, value);
      if (series.shape === "limit") limit = Math.max(limit, value);
    });
    top = Math.max(top, stack);
  });
  return limit <= 5 * top ? Math.max(top, limit) : top;
}

/**
 * @param {SVGElement} svg
 * @param {Chart} chart
 * @param {Frame} frame
 * @param {([number, number][][]|null)[]} runs For each series that is a size.
 */
function drawSeries(svg, chart, frame, runs) {
  const { x, y, bins } = frame;
  const floor = bins.map(() => 0);
  const lowest = svg.lastChild;
  chart.series.forEach((series, i) => {
    const style = `--c:var(--${series.colour})`;
    if (runs[i]) return drawSize(svg, series, frame, runs[i]);
    let d = "";
    let pen = NaN;
    let above = 0;
    frame.values[i].forEach((value, b) => {
      if (value === null) return;
      const [left, right] = [x(bins[b].from), x(bins[b].to)];
      if (series.shape === "band") {
        const opacity = 0.25 + 0.75 * value;
        if (value > 0) shape(svg, "rect", { class: "band", style, x: left, width: Math.max(1, right - left), y: 0, height: 7, opacity });
      } else if (series.shape === "area") {
        if (value > 0) d += `M${left} ${y(floor[b])}V${y(floor[b] + value)}H${right}V${y(floor[b])}z`;
        floor[b] += value;
      } else if (y(value) < MARGIN.top - 3) {
        above = value;
      } else {
        d += `${pen === left ? "V" : `M${left} `}${y(value)}H${right}`;
        pen = right;
        above = 0;
      }
    });
    const path = d && shape(svg, "path", { class: series.shape, style, d });
    // The busiest thread comes first, and its line must not be drawn over.
    if (path && chart.id === "threads") lowest?.after(path);
    if (above) shape(svg, "text", { class: "above", x: x(Infinity) - 4, y: MARGIN.top - 3 }, `↑ ${series.name} ${chart.unit.format(above)}`);
  });
}

/**
 * @param {SVGElement} svg
 * @param {Series} series
 * @param {Frame} frame
 * @param {[number, number][][]} runs
 */
function drawSize(svg, series, { x, y }, runs) {
  const paths = runs.map((run) => {
    const line = `M${run.map(([t, size]) => `${x(t)} ${y(size)}`).join("L")}`;
    return series.shape === "area" ? `${line}V${y(0)}H${x(run[0][0])}z` : line;
  });
  if (paths.length) shape(svg, "path", { class: `${series.shape} size`, style: `--c:var(--${series.colour})`, d: paths.join("") });
}

/**
 * Draws a lane for each kind of mark, with its name beside its first.
 * @param {SVGElement} svg
 * @param {Chart} chart
 * @param {Frame} frame
 */
function drawMarks(svg, chart, { x, marks }) {
  lanesOf(chart.marks ?? []).forEach((lane, i) => {
    const y = MARGIN.top + i * LANE;
    const inLane = marks.filter((mark) => mark.lane === lane);
    for (const { from, to, style } of inLane) {
      const width = Math.max(4, x(to) - x(from));
      const look = { class: from === to ? "mark moment" : "mark", style: `--c:var(--${style})` };
      shape(svg, "rect", { ...look, x: Math.min(x(from), x(Infinity) - width), y: y + 1, width, height: LANE - 2 });
    }
    if (!inLane.length) return;
    const left = x(inLane[0].from);
    const fits = left + 8 + 7 * lane.length < x(Infinity);
    shape(svg, "text", { class: fits ? "lane after" : "lane", x: fits ? left + 8 : left - 8, y: y + 13 }, lane);
  });
}

/**
 * Shades the time of the pause that was chosen.
 * @param {SVGElement} svg
 * @param {Frame} frame
 * @param {Pause} pause
 * @param {number} bottom
 */
function drawChoice(svg, { x, view }, pause, bottom) {
  if (pause.end < view.from || pause.end - pause.duration > view.to) return;
  const left = x(pause.end - pause.duration) - 3;
  shape(svg, "rect", { class: "chosen", x: left, y: 1, width: Math.max(3, x(pause.end) - left - 3) + 6, height: bottom - 1 });
}

/**
 * Draws each pause as wide as it lasted and as high as it was long, with the
 * time to reach the safepoint at the bottom.
 * @param {SVGElement} svg
 * @param {Frame} frame
 */
function drawPauses(svg, frame) {
  const { x, y, pauses } = frame;
  const narrowest = pauses.length > 100 ? 1.5 : 3;
  const paths = { sync: "", gc: "", work: "", alarm: "" };
  for (const pause of pauses) {
    const left = x(pause.end - pause.duration);
    const width = Math.max(narrowest, x(pause.end) - left);
    const [base, middle, top] = [y(0), y(pause.sync ?? 0), Math.min(y(pause.duration), y(0) - 1.5)];
    paths.sync += `M${left} ${base}V${middle}h${width}V${base}z`;
    paths[pause.gc ? "gc" : "work"] += `M${left} ${middle}V${top}h${width}V${middle}z`;
    if (pause.throttled) paths.alarm += `M${left + width / 2} ${y(pause.throttled)}h0`;
  }
  for (const [colour, d] of Object.entries(paths)) {
    if (d) shape(svg, "path", { class: colour === "alarm" ? "dot" : `area pause ${colour}`, style: `--c:var(--${colour})`, d });
  }
}

/**
 * Draws each collection as a drop from the heap before it to the heap after.
 * @param {SVGElement} svg
 * @param {Frame} frame
 */
function drawCollections(svg, frame) {
  const { x, y } = frame;
  for (const full of [false, true]) {
    const gcs = frame.gcs.filter((g) => g.full === full);
    if (!gcs.length) continue;
    const style = `--c:var(--${full ? "alarm" : "gc"})`;
    shape(svg, "path", { class: "drop", style, d: gcs.map((g) => `M${x(g.end)} ${y(g.before)}V${y(g.after)}`).join("") });
    shape(svg, "path", { class: "dot", style, d: gcs.map((g) => `M${x(g.end)} ${y(g.after)}h0`).join("") });
  }
}
