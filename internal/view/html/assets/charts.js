// Which charts a timeline gets, and what is on each.

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {Values} values
 * @property {string} colour The name of a variable of the style sheet.
 * @property {"area"|"line"|"limit"|"band"} shape Areas are stacked. A band is a share of time, drawn as a strip on top.
 * @property {boolean} [peak] A bin shows its highest value, not its mean.
 */
/**
 * @typedef {object} Chart
 * @property {string} id
 * @property {string} title
 * @property {Unit} unit
 * @property {number} height
 * @property {Series[]} series
 * @property {Pause[]} [pauses]
 * @property {Collection[]} [gcs]
 */

/**
 * The chart that shows each kind of finding best.
 * @type {Record<string, string|undefined>}
 */
const EVIDENCE = {
  hot_thread: "threads", allocating_thread: "allocation", thread_churn: "started", slow_safepoint: "pauses",
  non_gc_pauses: "pauses", gc_overhead: "paused", explicit_gc: "pauses", throttled: "cpu", cpu_starved: "wait",
  heap_near_limit: "heap", class_growth: "classes",
};

/**
 * Returns the charts that have something to show: first those that findings
 * are about, worst first.
 * @param {Timeline} data
 * @returns {Chart[]}
 */
function chartsOf(data) {
  const wanted = data.findings.map((kind) => EVIDENCE[kind]);
  /** @param {Chart} chart */
  const rank = (chart) => (wanted.includes(chart.id) ? wanted.indexOf(chart.id) : wanted.length);
  return allCharts(data)
    .filter((chart) => chart.series.some((s) => s.shape !== "band") || chart.pauses?.length || chart.gcs?.length)
    .filter((chart) => chart.id !== "started" || wanted.includes("started"))
    .map((chart) => (wanted.includes(chart.id) ? { ...chart, height: 130 } : chart))
    .sort((a, b) => rank(a) - rank(b));
}

/**
 * @param {Timeline} data
 * @returns {Chart[]}
 */
function allCharts(data) {
  /** @type {(key: string, name: string, colour: string, shape: Series["shape"], peak?: boolean) => Series[]} */
  const gauge = (key, name, colour, shape, peak) => {
    const values = data.gauges[key];
    return values && (shape !== "band" || values.some(Boolean)) ? [{ name, values, colour, shape, peak }] : [];
  };
  /** @type {(lines: Line[], shape: Series["shape"]) => Series[]} */
  const coloured = (lines, shape) => (data.ends.length ? lines.map((line, i) => ({ ...line, colour: `c${i + 1}`, shape })) : []);
  const roles = [
    ...gauge("application", "application", "application", "area"), ...gauge("gc", "GC", "gc", "area"),
    ...gauge("jit", "JIT", "jit", "area"), ...gauge("vm", "VM", "vm", "area"),
  ];
  return [
    { id: "cpu", title: "CPU by role, in cores", unit: UNITS.cores, height: 130,
      series: [...roles, ...gauge("limit", "limit", "alarm", "limit", true), ...gauge("throttled", "throttled", "alarm", "band")] },
    { id: "pauses", title: data.thinned ? "Pauses (the longest of those close in time)" : "Pauses", unit: UNITS.duration, height: 130,
      series: gauge("lost", "events lost", "muted", "band", true), pauses: data.pauses },
    { id: "paused", title: "Share of the time paused", unit: UNITS.share, height: 76, series: gauge("paused", "paused", "work", "area") },
    { id: "threads", title: "Busiest threads, in cores", unit: UNITS.cores, height: 100, series: coloured(data.threads, "line") },
    { id: "pools", title: "Busiest thread pools, in cores", unit: UNITS.cores, height: 100,
      series: [...coloured(data.pools, "area"), ...others(roles, data.pools)] },
    { id: "wait", title: "Threads waiting for a CPU", unit: UNITS.cores, height: 76, series: gauge("wait", "waiting", "sync", "area") },
    { id: "heap", title: "Heap", unit: UNITS.bytes, height: 130, gcs: data.gcs,
      series: [...gauge("heapUsed", "used", "heap", "area", true), ...gauge("heapCommitted", "committed", "muted", "line", true),
        ...gauge("heapMax", "maximum", "alarm", "limit", true)] },
    { id: "allocation", title: "Allocation rate", unit: UNITS.rate, height: 76, series: gauge("allocation", "allocated", "vm", "area") },
    { id: "classes", title: "Classes loaded now", unit: UNITS.count, height: 76, series: gauge("classes", "classes", "jit", "line", true) },
    { id: "started", title: "Threads started", unit: UNITS.perSecond, height: 76, series: gauge("started", "started", "c2", "area") },
  ];
}

/**
 * Returns the CPU that the charted pools leave over, if there is any to speak of.
 * @param {Series[]} roles
 * @param {Line[]} pools
 * @returns {Series[]}
 */
function others(roles, pools) {
  /** @type {(lines: Line[], i: number) => number} */
  const sum = (lines, i) => lines.reduce((total, line) => total + (line.values[i] ?? 0), 0);
  const values = (roles[0]?.values ?? []).map((_, i) => Math.max(0, sum(roles, i) - sum(pools, i)));
  return values.some((v) => v > 0.005) ? [{ name: "others", values, colour: "muted", shape: "area" }] : [];
}

/**
 * Returns the names and colours that a chart's legend lists.
 * @param {Chart} chart
 * @returns {{name: string, colour: string, shape: string}[]}
 */
function legendOf(chart) {
  /** @type {(shown: boolean|undefined, name: string, colour: string, shape: string) => {name: string, colour: string, shape: string}[]} */
  const entry = (shown, name, colour, shape) => (shown ? [{ name, colour, shape }] : []);
  const named = chart.series.length > 1 || chart.pauses || chart.id === "threads" || chart.id === "pools";
  return [
    ...entry(chart.pauses?.some((p) => p.sync !== null), "reaching the safepoint", "sync", "area"),
    ...entry(chart.pauses?.some((p) => p.gc), "work: GC", "gc", "area"),
    ...entry(chart.pauses?.some((p) => !p.gc), "work: not GC", "work", "area"),
    ...entry(chart.pauses?.some((p) => p.throttled), "of which throttled", "alarm", "dot"),
    ...(named ? chart.series : []),
    ...entry(chart.gcs?.some((g) => !g.full), "after a collection", "gc", "dot"),
    ...entry(chart.gcs?.some((g) => g.full), "after a full one", "alarm", "dot"),
  ];
}
