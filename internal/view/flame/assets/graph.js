// One flame graph on a page: its view, and the mouse, keys and address that change it.

function lineOf(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

class Graph {
  constructor(element) {
    const data = JSON.parse(element.querySelector("script").textContent);
    this.part = name => element.querySelector(`.flame-${name}`);
    this.scroller = this.part("scroll");
    // An ancestor with containment would move the tip, or clip it.
    this.tip = document.body.appendChild(this.part("tip"));
    this.slotMillis = data.slotMillis;
    this.canvas = element.querySelector("canvas");
    this.linked = element.dataset.linked === "true";
    this.unit = data.unit;
    this.byThread = data.byThread;
    this.stacks = new Stacks(data);
    const present = new Set(this.stacks.frames.map(f => f.kind));
    const legend = [...kinds].filter(([kind]) => present.has(kind)).map(([, entry]) => entry);
    for (const [name, colour] of [...legend, ["too narrow to draw", narrowColour]]) {
      this.part("legend").appendChild(lineOf("span", name)).style.setProperty("--colour", colour);
    }
    this.listen(this.linked ? document : element);
    this.load();
  }

  listen(keyboard) {
    const { scroller, canvas, part } = this;
    part("search").addEventListener("input", event => this.change({ search: event.target.value }));
    part("reverse").addEventListener("click", () => this.toggle("reverse"));
    part("threads").addEventListener("click", () => this.toggle("threads"));
    part("reset").addEventListener("click", () => this.zoomTo(this.tree.root));
    canvas.addEventListener("click", event => this.zoomTo(this.boxAt(event)));
    canvas.addEventListener("pointermove", event => this.showTip(event.pointerType === "touch" ? null : this.boxAt(event), event));
    canvas.addEventListener("pointerleave", () => this.showTip(null));
    scroller.addEventListener("scroll", () => this.paint());
    keyboard.addEventListener("keydown", event => this.press(event));
    new ResizeObserver(() => this.arrange()).observe(scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
    if (this.linked) addEventListener("hashchange", () => this.load());
  }

  // load takes the view from the page's address.
  load() {
    const link = new URLSearchParams(this.linked ? location.hash.slice(1) : "");
    const threads = link.has("threads") ? link.get("threads") === "1" : this.byThread;
    this.show({ search: link.get("search") ?? "", reverse: link.get("reverse") === "1", threads, zoom: link.get("zoom") ?? "" });
    this.part("search").value = this.view.search;
    this.scroller.scrollTop = (this.zoom.level - 3) * rowHeight;
  }

  // change shows another view. The browser's Back button undoes all but a search.
  change(changes) {
    this.show({ ...this.view, ...changes });
    if (!this.linked) return;
    const { search, reverse, threads, zoom } = this.view;
    const link = new URLSearchParams(Object.entries({ search, zoom, reverse: reverse && "1", threads: threads !== this.byThread && `${+threads}` }).filter(([, value]) => value));
    history["search" in changes ? "replaceState" : "pushState"](null, "", `#${link}`);
  }

  show(view) {
    const { part, view: before } = this;
    this.view = view;
    if (view.reverse !== before?.reverse || view.threads !== before?.threads) this.tree = new Tree(this.stacks, view);
    if (view.search !== before?.search) this.found = view.search.trim() ? this.stacks.search(view.search.trim()) : null;
    const { tree, found } = this;
    const zoom = this.zoom = tree.find(view.zoom);
    part("reverse").setAttribute("aria-pressed", view.reverse);
    part("threads").setAttribute("aria-pressed", view.threads);
    part("reset").disabled = !zoom.parent;
    let matched = found ? `Matched: ${shares(tree.matched(tree.root, found), tree, this.unit)}` : "";
    if (found && zoom.parent) matched += `, ${percent(tree.matched(zoom, found), zoom.value)} of the zoom`;
    part("matched").textContent = matched;
    this.select(zoom);
    this.arrange();
  }

  // showPeriod keeps the samples of the slots that a period touches. It returns their period, their value and its methods.
  showPeriod({ from, to }) {
    const [first, end] = [Math.floor(from / this.slotMillis), Math.ceil(to / this.slotMillis)];
    this.stacks.useSlots(first, end);
    this.tree = new Tree(this.stacks, this.view);
    this.change({ zoom: "" });
    return { from: first * this.slotMillis, to: end * this.slotMillis, value: this.tree.root.value, methods: this.stacks.methods() };
  }

  toggle(option) {
    this.change({ [option]: !this.view[option], zoom: "" });
    this.scroller.scrollTop = 0;
  }

  zoomTo(box) {
    if (box && box !== this.zoom) this.change({ zoom: this.tree.address(box) });
  }

  arrange() {
    this.rows = arrange(this.tree, this.zoom, this.scroller.clientWidth);
    this.part("rows").style.height = `${(this.rows.length + 1) * rowHeight}px`;
    this.paint();
  }

  paint() {
    this.showTip(null);
    paint(this.canvas, this, this.scroller);
  }

  describe(box) {
    return describe(box, this.tree, this.zoom, this.unit).map(line => lineOf("div", line));
  }

  select(box) {
    this.chosen = box;
    this.part("status").replaceChildren(...this.describe(box));
  }

  // moveTo selects a box, if there is one, and scrolls to it.
  moveTo(box) {
    if (!box) return;
    const { scroller } = this;
    const top = box.level * rowHeight;
    this.select(box);
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + 2 * rowHeight - scroller.clientHeight));
    this.paint();
  }

  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / rowHeight)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  showTip(box, pointer) {
    const { tip } = this;
    if (box && box !== this.pointed) tip.replaceChildren(...this.describe(box));
    this.pointed = box;
    tip.hidden = !box;
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return;
    const below = pointer.clientY + 18;
    tip.style.left = `${Math.max(8, Math.min(pointer.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : Math.max(0, pointer.clientY - tip.offsetHeight - 8)}px`;
  }

  // nextMatch steps through the matches on show, widest first.
  nextMatch(step) {
    const matches = this.rows.flat().map(({ box }) => box).filter(box => this.found?.names[box.name]).sort((a, b) => b.value - a.value);
    const at = matches.indexOf(this.chosen);
    this.moveTo(matches.at(at < 0 ? 0 : (at + step) % matches.length));
  }

  press(event) {
    const action = event.altKey ? null : this.actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  }

  actionFor({ key, target, ctrlKey, metaKey, shiftKey }) {
    const { chosen, rows, scroller } = this;
    const search = () => this.part("search").select();
    if (ctrlKey || metaKey) return key === "f" && search;
    if (target === this.part("search")) {
      return key === "Enter" && (() => {
        scroller.focus();
        this.nextMatch(1);
      });
    }
    const boxes = level => (rows[level] ?? []).map(({ box }) => box);
    const beside = step => boxes(chosen.level)[boxes(chosen.level).indexOf(chosen) + step];
    return {
      "/": search,
      r: () => this.toggle("reverse"),
      t: () => this.toggle("threads"),
      n: () => this.nextMatch(shiftKey ? -1 : 1),
      escape: () => this.zoomTo(this.tree.root),
      enter: target.tagName !== "BUTTON" && (() => this.zoomTo(chosen)),
      arrowup: () => this.moveTo(chosen.parent),
      arrowdown: () => this.moveTo(boxes(chosen.level + 1).filter(box => box.parent === chosen).sort((a, b) => b.value - a.value)[0]),
      arrowleft: () => this.moveTo(beside(-1)),
      arrowright: () => this.moveTo(beside(1)),
    }[key.toLowerCase()];
  }
}

for (const element of document.querySelectorAll(".flame")) element.graph = new Graph(element);
