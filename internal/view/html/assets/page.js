// Keeps the bar, the charts, the flame graph and the tables of each JVM on one period.

/** The shortest period that can be zoomed to, in milliseconds. */
const CLOSEST = 5;
/** The width that charts are drawn at for paper. */
const PRINT_WIDTH = 900;

/** @typedef {{showPeriod: (view: Period) => Period & {value: number, methods: Method[]}}} FlameGraph */

class Section {
  /** @param {HTMLElement} element */
  constructor(element) {
    const timeline = part(element, ".timeline");
    this.element = element;
    /** @type {Timeline} */
    this.data = JSON.parse(part(timeline, "script").textContent ?? "");
    this.whole = extent(this.data);
    this.view = this.whole;
    /** @type {Pause|null} */
    this.chosen = null;
    this.tables = [...element.querySelectorAll(".table")].map((table) => new Table(/** @type {HTMLElement} */ (table)));
    this.plot = new Plot(timeline, this);
    const bar = append(element, "div", "controls");
    timeline.before(bar);
    bar.hidden = timeline.hidden = this.plot.figures.length === 0;
    const where = append(bar, "span", "where");
    if (document.getElementById("index")) append(where, "a", "", "All JVMs").href = "#index";
    append(where, "b", "name", part(element, "h1").textContent ?? "");
    append(where, "span", "pid", `pid ${this.data.pid}`);
    this.period = append(bar, "b", "period");
    append(bar, "span", "hint", "Drag across a chart to zoom in; double-click to zoom out.");
    /** Those that do nothing while all is shown. */
    this.buttons = [
      this.button(bar, "Earlier", "‹", () => this.move(-0.5)), this.button(bar, "Later", "›", () => this.move(0.5)),
      this.button(bar, "Show all", "All", () => this.showAll()),
    ];
    this.button(bar, "Zoom in", "+", () => this.scale(0.5));
    element.addEventListener("click", (event) => this.follow(event));
  }

  /**
   * @param {HTMLElement} bar
   * @param {string} label
   * @param {string} sign Stands for the label on a narrow screen.
   * @param {() => void} action
   */
  button(bar, label, sign, action) {
    const button = append(bar, "button", "");
    append(button, "span", "", label);
    button.ariaLabel = label;
    button.dataset.sign = sign;
    button.addEventListener("click", action);
    return button;
  }

  showAll() {
    this.zoom(this.whole.from, this.whole.to);
  }

  /** @param {number} share Of the view's length. */
  move(share) {
    const step = share * (this.view.to - this.view.from);
    this.zoom(this.view.from + step, this.view.to + step);
  }

  /**
   * @param {number} factor
   * @param {number} [middle]
   */
  scale(factor, middle = (this.view.from + this.view.to) / 2) {
    const half = (factor * (this.view.to - this.view.from)) / 2;
    this.zoom(middle - half, middle + half);
  }

  /**
   * Shows a period, moved and cut to lie within the recording.
   * @param {number} from
   * @param {number} to
   */
  zoom(from, to) {
    const length = Math.max(CLOSEST, to - from);
    from = Math.max(this.whole.from, Math.min(from, this.whole.to - length));
    // Rounding must not leave the view a hair short of the whole.
    this.view = length >= this.whole.to - this.whole.from - 1e-3 ? this.whole : { from, to: from + length };
    this.draw(this.plot.element.clientWidth);
    this.fill();
  }

  /** @param {number} width */
  draw(width) {
    this.period.textContent = periodLabel(this.data.origin, this.view);
    // A button that was disabled would lose the focus.
    for (const button of this.buttons) button.ariaDisabled = String(this.view === this.whole);
    this.plot.draw(width);
  }

  /** Gives the flame graph and the tables the view's period. */
  fill() {
    const { data, view } = this;
    const zoomed = view !== this.whole;
    const flame = /** @type {Element & {graph: FlameGraph}|null} */ (this.element.querySelector(".flame"));
    const start = data.stacksFrom;
    const stacks = flame?.graph.showPeriod(zoomed ? { from: view.from - start, to: view.to - start } : { from: 0, to: Infinity });
    const stacksPeriod = stacks && { from: Math.max(start + stacks.from, this.whole.from), to: Math.min(start + stacks.to, this.whole.to) };
    if (flame?.parentElement) this.label(flame.parentElement, stacksPeriod);
    const sums = sumsIn(data.ledger, view);
    const pauses = data.pauses.filter((p) => p.end >= view.from && p.end - p.duration <= view.to);
    /** @type {(table: Table) => [HTMLTableRowElement[], Period?, string?]} */
    const rowsOf = (table) => {
      const is = (/** @type {string} */ id) => table.element.classList.contains(id);
      if (!zoomed) return [table.whole];
      if (is("longest")) return [pauseRows(pauses, data.origin), view, data.thinned ? ", of those on the chart" : ""];
      if (is("percentiles") && !data.thinned) return [percentileRows(pauses), view];
      if (is("methods") && stacks) return [methodRows(stacks.methods, stacks.value), stacksPeriod, `, samples: ${count(stacks.value)}`];
      return table.headings.some((h) => h.dataset.format) ? [summedRows(table, sums), sums.period] : [table.whole];
    };
    for (const table of this.tables) {
      const [rows, period, remark] = rowsOf(table);
      for (const heading of table.headings) heading.hidden = !!period && heading.dataset.format === "none";
      table.show(rows);
      this.label(table.element, period, remark);
    }
    for (const link of this.element.querySelectorAll("a[data-pause]")) {
      link.closest("tr")?.classList.toggle("chosen", link.getAttribute("data-pause") === String(this.chosen?.end));
    }
  }

  /**
   * Says beside a title, while the charts are zoomed, which period it covers.
   * @param {HTMLElement} titled
   * @param {Period} [period] None stands for the whole.
   * @param {string} [remark]
   */
  label(titled, period, remark = "") {
    titled.querySelector(".scope")?.remove();
    if (this.view === this.whole) return;
    const text = period ? periodLabel(this.data.origin, period) + remark : "the whole recording";
    part(titled, "h2").after(append(titled, "span", "scope", text));
  }

  /**
   * Shows on the charts the pause or the incident of a link in a table.
   * @param {MouseEvent} event
   */
  follow(event) {
    const { pause, from, to } = /** @type {HTMLElement} */ (event.target).dataset;
    if (!pause && !from) return;
    event.preventDefault();
    const interval = this.data.spans[this.data.spans.length >> 1] ?? 0;
    this.chosen = this.data.pauses.filter((p) => p.end === Number(pause)).sort((a, b) => b.duration - a.duration)[0] ?? null;
    if (this.chosen) {
      const { end, duration } = this.chosen;
      const margin = 2 * Math.max(duration, interval);
      this.zoom(end - duration - margin, end + margin);
      this.plot.focus("pauses", (place) => place.pause === this.chosen);
    } else {
      const margin = Math.max((Number(to) - Number(from)) / 10, interval);
      this.zoom(Number(from) - margin, Number(to) + margin);
      this.plot.focus("incidents", (place) => place.mark?.from === Number(from) && place.mark.to === Number(to));
    }
  }
}

for (const index of document.querySelectorAll(".table.index")) new Table(/** @type {HTMLElement} */ (index));
const allSections = [...document.querySelectorAll("section")].map((element) => new Section(element));
let drawnWidth = 0;

/** @param {number} width */
function drawAll(width) {
  if (width !== drawnWidth) for (const section of allSections) section.draw(width);
  drawnWidth = width;
}

// Reading a width lays the page out, so one is read for all sections.
const drawForScreen = () => drawAll(document.querySelector("header")?.clientWidth ?? PRINT_WIDTH);
window.addEventListener("resize", drawForScreen);
window.addEventListener("beforeprint", () => drawAll(PRINT_WIDTH));
window.addEventListener("afterprint", drawForScreen);
drawForScreen();
