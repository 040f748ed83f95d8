// Which charts a timeline gets, and what is on each.

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {Values} values
 * @property {string} colour The name of a variable of the style sheet.
 * @property {"area"|"line"|"limit"|"band"} shape Areas are stacked. A band is a share of time, drawn as a strip on top.
 * @property {boolean} [peak] It is a size, as of each interval's end. A bin shows its highest value, not its mean.
 */
/**
 * @typedef {object} Chart
 * @property {string} id
 * @property {string} title
 * @property {Unit} unit
 * @property {number} height
 * @property {Series[]} series
 * @property {Intervals} [intervals] Those of its series, if they are not the timeline's.
 * @property {Mark[]} [marks]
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
  heap_near_limit: "heap", class_growth: "classes", hot_code: "threads", safepoint_storm: "paused", heap_growth: "heap",
  out_of_memory: "heap", direct_memory: "direct", memory_limit: "memory", allocation_stall: "stalls",
  lock_contention: "states-1", pool_exhausted: "states-1",
};

/** The charts that are shown only with a finding about them. */
const ON_DEMAND = ["started", "direct"];

/** @type {Record<string, string>} */
const ACTIVITIES = { running: "running", blocked: "blocked on a lock", io: "in I/O", waiting: "waiting in a task", idle: "idle" };

/** The height of a lane of incidents. */
const LANE = 18;

/**
 * Returns the charts that have something to show: the incidents, and then those
 * that findings are about, worst first.
 * @param {Timeline} data
 * @returns {Chart[]}
 */
function chartsOf(data) {
  const wanted = data.findings.map((kind) => EVIDENCE[kind]);
  /** @param {Chart} chart */
  const rank = (chart) => (wanted.includes(chart.id) ? wanted.indexOf(chart.id) : wanted.length);
  const charts = allCharts(data)
    .filter((chart) => chart.series.some((s) => s.shape !== "band") || chart.pauses?.length || chart.gcs?.length)
    .filter((chart) => !ON_DEMAND.includes(chart.id) || wanted.includes(chart.id))
    .map((chart) => (wanted.includes(chart.id) ? { ...chart, height: 130 } : chart))
    .sort((a, b) => rank(a) - rank(b));
  if (!data.marks.length) return charts;
  const height = MARGIN.top + LANE * lanesOf(data.marks).length + MARGIN.bottom;
  return [{ id: "incidents", title: "Incidents", unit: UNITS.count, height, series: [], marks: data.marks }, ...charts];
}

/** @param {Mark[]} marks */
function lanesOf(marks) {
  return [...new Set(marks.map((mark) => mark.lane))];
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
  const { busiest } = data;
  /** @type {(lines: ColouredLine[], shape: Series["shape"]) => Series[]} */
  const coloured = (lines, shape) => (busiest.ends.length ? lines.map((line) => ({ ...line, colour: `c${line.colour}`, shape })) : []);
  /** @type {Series[]} */
  const others = busiest.others.some((v) => v && v > 0.005) ? [{ name: "others", values: busiest.others, colour: "muted", shape: "area" }] : [];
  /** @type {Chart[]} */
  const states = busiest.states.map(({ name, lines }, i) => ({
    id: `states-${i + 1}`, title: `Threads of ${name}, by state`, unit: UNITS.cores, height: 100, intervals: busiest,
    series: lines.map((line) => ({ name: ACTIVITIES[line.name], values: line.values, colour: line.name, shape: "area" })),
  }));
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
    { id: "stalls", title: "Threads stalled by the collector", unit: UNITS.cores, height: 76,
      series: data.gauges.stalled?.some(Boolean) ? gauge("stalled", "stalled", "gc", "area") : [] },
    { id: "threads", title: "Busiest threads, in cores", unit: UNITS.cores, height: 100, intervals: busiest, series: coloured(busiest.threads, "line") },
    { id: "pools", title: "Busiest thread pools, in cores", unit: UNITS.cores, height: 100, intervals: busiest,
      series: [...coloured(busiest.pools, "area"), ...others] },
    ...states,
    { id: "wait", title: "Threads waiting for a CPU", unit: UNITS.cores, height: 76, series: gauge("wait", "waiting", "sync", "area") },
    { id: "heap", title: "Heap", unit: UNITS.bytes, height: 130, gcs: data.gcs,
      series: [...gauge("heapUsed", "used", "heap", "area", true), ...gauge("heapCommitted", "committed", "muted", "line", true),
        ...gauge("heapMax", "maximum", "alarm", "limit", true)] },
    { id: "memory", title: "Memory of the process", unit: UNITS.bytes, height: 130,
      series: [...gauge("resident", "resident", "resident", "area", true), ...gauge("direct", "direct buffers", "sync", "line", true),
        ...gauge("cgroup", "held by its cgroup", "muted", "line", true), ...gauge("memoryLimit", "limit", "alarm", "limit", true)] },
    { id: "direct", title: "Direct buffers", unit: UNITS.bytes, height: 100,
      series: [...gauge("direct", "used", "sync", "area", true), ...gauge("directMax", "maximum", "alarm", "limit", true)] },
    { id: "allocation", title: "Allocation rate", unit: UNITS.rate, height: 76, series: gauge("allocation", "allocated", "vm", "area") },
    { id: "classes", title: "Classes loaded now", unit: UNITS.count, height: 76, series: gauge("classes", "classes", "jit", "line", true) },
    { id: "started", title: "Threads started", unit: UNITS.perSecond, height: 76, series: gauge("started", "started", "sync", "area") },
  ];
}

/**
 * Returns the names and colours that a chart's legend lists.
 * @param {Chart} chart
 * @returns {{name: string, colour: string, shape: string}[]}
 */
function legendOf(chart) {
  /** @type {(shown: boolean|undefined, name: string, colour: string, shape: string) => {name: string, colour: string, shape: string}[]} */
  const entry = (shown, name, colour, shape) => (shown ? [{ name, colour, shape }] : []);
  const named = chart.series.length > 1 || chart.pauses || chart.intervals || chart.id === "memory";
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
