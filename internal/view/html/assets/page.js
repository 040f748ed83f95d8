// Builds each section's charts, and makes them and the tables respond.

/** The shortest period that can be zoomed to, in milliseconds. */
const CLOSEST = 5;
/** The rows that a table shows until asked for all. */
const FOLDED_ROWS = 10;
/** The width that charts are drawn at for paper. */
const PRINT_WIDTH = 900;

/**
 * Appends an HTML element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {Element} parent
 * @param {K} tag
 * @param {string} className
 * @param {string} [text]
 */
function append(parent, tag, className, text) {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text ?? "";
  return parent.appendChild(element);
}

/**
 * Appends a name after a sample of its colour.
 * @param {Element} parent
 * @param {{name: string, colour: string, shape: string}} entry
 */
function appendKey(parent, entry) {
  const key = append(parent, "span", `key ${entry.shape}`, entry.name);
  key.style.setProperty("--c", `var(--${entry.colour})`);
}

/** The charts of one JVM, on one time axis. */
class Charts {
  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    /** @type {Timeline} */
    this.data = JSON.parse(root.querySelector("script")?.textContent ?? "");
    this.whole = extent(this.data);
    this.view = this.whole;
    /** @type {number|null} Where a drag began, in pixels. */
    this.anchor = null;
    const bar = append(root, "div", "controls");
    this.period = append(bar, "b", "period");
    append(bar, "span", "hint", "Drag across a chart to zoom in; double-click to zoom out.");
    this.buttons = [this.button(bar, "Earlier", -0.5, -0.5), this.button(bar, "Later", 0.5, 0.5), this.button(bar, "Show all", -1e15, 1e15)];
    this.button(bar, "Zoom in", 0.25, -0.25);
    this.plot = append(root, "div", "plot");
    this.figures = chartsOf(this.data).map((chart) => this.figure(chart));
    this.cursor = append(this.plot, "div", "cursor");
    this.tip = append(this.plot, "div", "tip");
    root.hidden = this.figures.length === 0;
    this.leave();
    this.listen();
  }

  /**
   * Adds a button that moves each end of the view by a share of its length.
   * @param {HTMLElement} bar
   * @param {string} label
   * @param {number} from
   * @param {number} to
   */
  button(bar, label, from, to) {
    const button = append(bar, "button", "", label);
    button.addEventListener("click", () => {
      const length = this.view.to - this.view.from;
      this.zoom(this.view.from + from * length, this.view.to + to * length);
    });
    return button;
  }

  /** @param {Chart} chart */
  figure(chart) {
    const element = append(this.plot, "figure", "");
    element.dataset.chart = chart.id;
    const caption = append(element, "figcaption", "");
    append(caption, "b", "", chart.title);
    for (const entry of legendOf(chart)) appendKey(caption, entry);
    const svg = shape(element, "svg", { role: "img", "aria-label": chart.title });
    return { chart, element, svg, frame: /** @type {Frame|null} */ (null) };
  }

  listen() {
    this.plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.anchor = this.pixel(event);
      this.plot.setPointerCapture(event.pointerId);
    });
    this.plot.addEventListener("pointermove", (event) => this.hover(event));
    this.plot.addEventListener("pointerup", (event) => {
      const [a, b] = [this.anchor ?? this.pixel(event), this.pixel(event)];
      this.leave();
      if (Math.abs(a - b) > 4) this.zoom(this.time(Math.min(a, b)), this.time(Math.max(a, b)));
    });
    this.plot.addEventListener("pointerleave", () => this.leave());
    this.plot.addEventListener("dblclick", () => this.zoom(this.whole.from, this.whole.to));
  }

  /** @param {PointerEvent} event */
  pixel(event) {
    const { left, width } = this.plot.getBoundingClientRect();
    return Math.max(MARGIN.left, Math.min(width - MARGIN.right, event.clientX - left));
  }

  /** @param {number} pixel */
  time(pixel) {
    const share = (pixel - MARGIN.left) / (this.plot.clientWidth - MARGIN.left - MARGIN.right);
    return this.view.from + share * (this.view.to - this.view.from);
  }

  /**
   * Shows a period, moved and cut to lie within the recording.
   * @param {number} from
   * @param {number} to
   */
  zoom(from, to) {
    const whole = this.whole.to - this.whole.from;
    const length = Math.max(CLOSEST, to - from);
    from = Math.max(this.whole.from, Math.min(from, this.whole.to - length));
    this.view = length >= whole ? this.whole : { from, to: from + length };
    this.draw(this.plot.clientWidth);
  }

  /** @param {number} width */
  draw(width) {
    const { from, to } = this.view;
    const step = Math.min((to - from) / 5, 1e3);
    this.period.textContent = `${clock(this.data.origin + from, step)} to ${clock(this.data.origin + to, step)} (${duration(to - from)})`;
    for (const button of this.buttons) button.disabled = this.view === this.whole;
    for (const figure of this.figures) figure.frame = drawChart(figure.svg, figure.chart, this.data, this.view, width);
  }

  leave() {
    this.anchor = null;
    this.cursor.hidden = this.tip.hidden = true;
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const pixel = this.pixel(event);
    const start = this.anchor ?? pixel;
    Object.assign(this.cursor.style, { left: `${Math.min(pixel, start)}px`, width: `${Math.abs(pixel - start)}px` });
    this.cursor.hidden = false;
    this.tip.replaceChildren();
    const figure = this.figures.find((f) => event.clientY < f.element.getBoundingClientRect().bottom);
    if (figure?.frame && this.anchor === null) describe(this.tip, figure.chart, figure.frame, this.data.origin, pixel);
    this.tip.hidden = !this.tip.firstChild;
    const left = pixel > this.plot.clientWidth / 2 ? pixel - this.tip.offsetWidth - 14 : pixel + 14;
    Object.assign(this.tip.style, { left: `${left}px`, top: `${event.clientY - this.plot.getBoundingClientRect().top - 16}px` });
  }
}

/**
 * Fills a tooltip with what a chart has at a distance from its left edge.
 * @param {HTMLElement} tip
 * @param {Chart} chart
 * @param {Frame} frame
 * @param {number} origin
 * @param {number} pixel
 */
function describe(tip, chart, frame, origin, pixel) {
  /** @type {(name: string, colour: string, value: string) => void} */
  const row = (name, colour, value) => {
    const line = append(tip, "div", "row");
    appendKey(line, { name, colour, shape: "area" });
    append(line, "b", "", value);
  };
  const bin = frame.bins.findIndex((b) => frame.x(b.to) >= pixel && frame.x(b.from) <= pixel);
  if (bin >= 0 && !chart.pauses) {
    const { from, to } = frame.bins[bin];
    append(tip, "div", "when", `${clock(origin + to, Math.min((to - from) * 1.1, 1e3))}, over ${duration(to - from)}`);
    chart.series.forEach((series, i) => {
      const value = frame.values[i][bin];
      row(series.name, series.colour, value === null ? "-" : (series.shape === "band" ? UNITS.share : chart.unit).format(value));
    });
  }
  const near = frame.pauses.filter((p) => frame.x(p.end - p.duration) - 6 <= pixel && pixel <= frame.x(p.end) + 8);
  const pause = near.sort((a, b) => b.duration - a.duration)[0];
  if (pause) {
    append(tip, "div", "when", `${clock(origin + pause.end, 1)}, paused ${duration(pause.duration)}`);
    append(tip, "b", "", pause.purpose);
    if (pause.sync !== null) {
      row("reaching the safepoint", "sync", duration(pause.sync));
      row("work", pause.gc ? "gc" : "work", duration(Math.max(0, pause.duration - pause.sync)));
    }
    append(tip, "div", "", pause.why);
  }
  /** @param {Collection} g */
  const distance = (g) => Math.abs(frame.x(g.end) - pixel);
  const gc = frame.gcs.filter((g) => distance(g) <= 8).sort((a, b) => distance(a) - distance(b))[0];
  if (gc) row(gc.collector, gc.full ? "alarm" : "gc", `${bytes(gc.before)} → ${bytes(gc.after)}`);
}

/**
 * Sorts a table by a column: figures largest first and names from A, or the
 * other way if it is sorted so already.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortTable(table, heading) {
  const was = heading.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : heading.classList.contains("n");
  for (const other of table.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const collator = new Intl.Collator("en", { numeric: true });
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
    const order = a.dataset.v ? Number(a.dataset.v) - Number(b.dataset.v) : collator.compare(a.textContent ?? "", b.textContent ?? "");
    return descending ? -order : order;
  });
  table.tBodies[0].append(...rows);
}

/** @param {HTMLTableElement} table */
function enhanceTable(table) {
  for (const heading of table.rows[0].cells) heading.addEventListener("click", () => sortTable(table, heading));
  const rows = table.tBodies[0].rows.length;
  if (rows <= FOLDED_ROWS + 2 || !table.closest(".jvm")) return;
  const toggle = append(table.parentElement ?? table, "button", "link more");
  table.after(toggle);
  const fold = () => {
    toggle.textContent = table.classList.toggle("folded") ? `Show all ${rows} rows` : "Show fewer";
  };
  toggle.addEventListener("click", fold);
  fold();
}

/** @param {Element} section */
function enhanceSection(section) {
  const charts = new Charts(/** @type {HTMLElement} */ (section.querySelector(".timeline")));
  for (const link of section.querySelectorAll("button")) {
    if (!link.dataset.end) continue;
    link.addEventListener("click", () => {
      const [end, length] = [Number(link.dataset.end), Number(link.dataset.length)];
      const margin = Math.max(2 * length, 2 * (charts.data.spans[0] ?? 0));
      charts.zoom(end - length - margin, end + margin);
      charts.root.scrollIntoView();
    });
  }
  return charts;
}

document.querySelectorAll("table").forEach(enhanceTable);
const allSections = [...document.querySelectorAll(".jvm")].map(enhanceSection);
let drawnWidth = 0;

/** @param {number} width */
function drawAll(width) {
  if (width !== drawnWidth) for (const charts of allSections) charts.draw(width);
  drawnWidth = width;
}

// Reading a width lays the page out, so one is read for all sections.
const drawForScreen = () => drawAll(document.querySelector("header")?.clientWidth ?? PRINT_WIDTH);
window.addEventListener("resize", drawForScreen);
window.addEventListener("beforeprint", () => drawAll(PRINT_WIDTH));
window.addEventListener("afterprint", drawForScreen);
drawForScreen();
