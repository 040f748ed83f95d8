// The charts of one JVM on one time axis, and the pointer and keys that read and zoom them.

/** @typedef {{chart: Chart, element: HTMLElement, svg: SVGElement, frame: Frame|null}} Figure */

class Plot {
  /**
   * @param {HTMLElement} parent
   * @param {Section} section
   */
  constructor(parent, section) {
    this.section = section;
    this.element = append(parent, "div", "plot");
    this.figures = chartsOf(section.data).map((chart) => this.figure(chart));
    this.cursor = append(this.element, "div", "cursor");
    this.tip = append(this.element, "div", "tip");
    this.tip.setAttribute("role", "status");
    /** @type {number|null} Where a drag began, in pixels. */
    this.anchor = null;
    /** @type {Place|null} What the tooltip is about. */
    this.place = null;
    this.leave();
    this.listen();
  }

  /**
   * @param {Chart} chart
   * @returns {Figure}
   */
  figure(chart) {
    const element = append(this.element, "figure", "");
    element.dataset.chart = chart.id;
    const caption = append(element, "figcaption", "");
    append(caption, "b", "", chart.title);
    for (const entry of legendOf(chart)) appendKey(caption, entry);
    const label = `${chart.title}. Left and Right read values, Enter zooms in, and Escape shows all.`;
    const svg = shape(element, "svg", { role: "application", tabindex: 0, "aria-label": label });
    const figure = { chart, element, svg, frame: null };
    svg.addEventListener("keydown", (event) => this.press(figure, event));
    svg.addEventListener("blur", () => this.anchor === null && this.leave());
    return figure;
  }

  listen() {
    const { element, section } = this;
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.anchor = this.pixel(event);
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => this.point(event));
    element.addEventListener("pointerup", (event) => {
      const [a, b] = [this.anchor ?? this.pixel(event), this.pixel(event)];
      this.leave();
      if (Math.abs(a - b) > (event.pointerType === "touch" ? 12 : 4)) section.zoom(this.time(Math.min(a, b)), this.time(Math.max(a, b)));
      else this.point(event);
    });
    // After a tap the browser moves the focus, which would take the tooltip away.
    element.addEventListener("mousedown", (event) => event.preventDefault());
    element.addEventListener("pointercancel", () => this.leave());
    element.addEventListener("pointerleave", (event) => event.pointerType !== "touch" && !this.place?.pause && this.leave());
    element.addEventListener("dblclick", () => section.showAll());
  }

  /** @param {PointerEvent} event */
  pixel(event) {
    const { left, width } = this.element.getBoundingClientRect();
    return Math.max(MARGIN.left, Math.min(width - MARGIN.right, event.clientX - left));
  }

  /** @param {number} pixel */
  time(pixel) {
    const { from, to } = this.section.view;
    return from + ((to - from) * (pixel - MARGIN.left)) / (this.element.clientWidth - MARGIN.left - MARGIN.right);
  }

  /** @param {number} width */
  draw(width) {
    const { data, view, chosen } = this.section;
    this.leave();
    for (const figure of this.figures) figure.frame = drawChart(figure.svg, figure.chart, data, view, width, chosen);
  }

  leave() {
    this.anchor = this.place = null;
    this.cursor.hidden = this.tip.hidden = true;
  }

  /** @param {PointerEvent} event */
  point(event) {
    const pixel = this.pixel(event);
    const figure = this.figures.find((f) => event.clientY < f.element.getBoundingClientRect().bottom);
    if (this.anchor !== null) {
      this.shade(this.anchor, pixel);
      this.tip.hidden = true;
    } else if (figure) {
      const lane = Math.floor((event.clientY - figure.svg.getBoundingClientRect().top - MARGIN.top) / LANE);
      this.show(figure, { pixel, lane }, event.pointerType === "touch" ? undefined : event.clientY - 16);
    }
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  shade(a, b) {
    Object.assign(this.cursor.style, { left: `${Math.min(a, b)}px`, width: `${Math.abs(a - b)}px` });
    this.cursor.hidden = false;
  }

  /**
   * Shows the tooltip for a place, inside the window.
   * @param {Figure} figure
   * @param {Place} place
   * @param {number} [y] Its top in the window. Without it, the tooltip goes under the chart.
   */
  show(figure, place, y) {
    const { tip, element } = this;
    this.place = place;
    this.shade(place.pixel, place.pixel);
    tip.replaceChildren();
    if (figure.frame) describe(tip, figure.chart, figure.frame, this.section.data.origin, place);
    tip.hidden = !tip.firstChild;
    const left = place.pixel > element.clientWidth / 2 ? place.pixel - tip.offsetWidth - 14 : place.pixel + 14;
    const top = Math.min(y ?? figure.svg.getBoundingClientRect().bottom, innerHeight - tip.offsetHeight - 4);
    tip.style.left = `${Math.max(0, Math.min(left, element.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${top - element.getBoundingClientRect().top}px`;
  }

  /**
   * Moves the focus to a chart, and shows the first of its places that is wanted.
   * @param {string} id
   * @param {(place: Place) => boolean} wanted
   */
  focus(id, wanted) {
    const figure = this.figures.find((f) => f.chart.id === id);
    if (!figure?.frame) return;
    figure.svg.focus({ preventScroll: true });
    figure.element.scrollIntoView();
    const place = placesOf(figure.chart, figure.frame).find(wanted);
    if (place) this.show(figure, place);
  }

  /**
   * @param {Figure} figure
   * @param {KeyboardEvent} event
   */
  press(figure, event) {
    if (!figure.frame || event.altKey || event.ctrlKey || event.metaKey) return;
    const { section, place } = this;
    const places = placesOf(figure.chart, figure.frame);
    const at = places.findIndex((p) => p.pixel === place?.pixel && p.pause === place.pause && p.mark === place.mark);
    /** @param {number} i */
    const go = (i) => places.length && this.show(figure, places[Math.max(0, Math.min(places.length - 1, i))]);
    const stride = event.shiftKey ? 10 : 1;
    const zoomIn = () => section.scale(0.5, place ? this.time(place.pixel) : undefined);
    /** @type {Record<string, (() => void)|undefined>} */
    const actions = {
      ArrowLeft: () => go(at < 0 ? places.length : at - stride),
      ArrowRight: () => go(at < 0 ? 0 : at + stride),
      Home: () => go(0),
      End: () => go(places.length),
      Enter: zoomIn,
      "+": zoomIn,
      "-": () => section.scale(2),
      Escape: () => section.showAll(),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
