// Sorts, filters and folds a table, whichever rows it has.

/** The rows that a table shows until asked for all. */
const FOLDED_ROWS = 10;
const collator = new Intl.Collator("en", { numeric: true });

class Table {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.body = /** @type {HTMLTableSectionElement} */ (part(element, "tbody"));
    this.headings = [...element.querySelectorAll("th")];
    /** The rows for the whole recording. */
    this.whole = [...this.body.rows];
    this.rows = this.whole;
    this.folded = !element.classList.contains("index");
    for (const heading of this.headings) this.makeSortable(heading);
    this.filter = append(part(element, ".title"), "input", "filter");
    Object.assign(this.filter, { type: "search", placeholder: "Filter", ariaLabel: `Filter: ${part(element, "h2").textContent}` });
    this.filter.addEventListener("input", () => this.arrange());
    const foot = append(element, "p", "foot");
    part(element, ".scroll").after(foot);
    this.shown = append(foot, "span", "shown");
    this.shown.setAttribute("role", "status");
    this.toggle = append(foot, "button", "link more");
    this.toggle.addEventListener("click", () => {
      this.fold(!this.folded);
      if (this.folded) this.toggle.scrollIntoView({ block: "nearest" });
    });
    // The browser's find has a match in a folded row.
    element.addEventListener("beforematch", () => this.fold(false));
    this.arrange();
  }

  /**
   * A real button would do, but browsers leave those blank in headings that they repeat on paper.
   * @param {HTMLTableCellElement} heading
   */
  makeSortable(heading) {
    const label = heading.textContent ?? "";
    heading.replaceChildren();
    const button = Object.assign(append(heading, "span", "", label), { role: "button", tabIndex: 0 });
    heading.addEventListener("click", () => this.sortBy(heading));
    button.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      this.sortBy(heading);
    });
  }

  /**
   * Puts figures largest first and names from A, or the other way if they are so already.
   * @param {HTMLTableCellElement} heading
   */
  sortBy(heading) {
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("n");
    for (const other of this.headings) other.removeAttribute("aria-sort");
    heading.ariaSort = descending ? "descending" : "ascending";
    this.show(this.rows);
  }

  /**
   * Shows other rows, in the order that was chosen.
   * @param {HTMLTableRowElement[]} rows
   */
  show(rows) {
    const heading = this.headings.find((h) => h.ariaSort);
    this.rows = !heading ? rows : [...rows].sort((first, second) => {
      const [a, b] = [first.cells[heading.cellIndex], second.cells[heading.cellIndex]];
      const order = a.dataset.v ? Number(a.dataset.v) - Number(b.dataset.v) : collator.compare(a.textContent ?? "", b.textContent ?? "");
      return heading.ariaSort === "descending" ? -order : order;
    });
    this.body.replaceChildren(...this.rows);
    this.arrange();
  }

  /** @param {boolean} folded */
  fold(folded) {
    this.folded = folded;
    this.arrange();
  }

  /** Hides the rows that lack a word of the filter, and folds those past the first few. */
  arrange() {
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of this.rows) {
      const text = words.length ? [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase() : "";
      for (const cell of row.cells) if (cell.classList.contains("n")) cell.dataset.heading ??= this.headings[cell.cellIndex].textContent ?? "";
      row.hidden = !words.every((word) => text.includes(word));
    }
    const matches = this.rows.filter((row) => !row.hidden);
    const long = matches.length > FOLDED_ROWS + 2;
    matches.forEach((row, i) => foldRow(row, long && this.folded && i >= FOLDED_ROWS && !row.classList.contains("blamed")));
    const shown = matches.filter((row) => !row.classList.contains("folded")).length;
    this.filter.hidden = !words.length && this.rows.length <= FOLDED_ROWS + 2;
    this.toggle.hidden = !long;
    this.toggle.textContent = this.folded ? `Show all ${count(matches.length)}` : "Show fewer";
    this.shown.textContent = !this.rows.length ? "None in this time." : shown < this.rows.length ? `${count(shown)} of ${count(this.rows.length)} rows.` : "";
  }
}

/**
 * Hides a row in a way that lets the browser's find see its first cell.
 * @param {HTMLTableRowElement} row
 * @param {boolean} folded
 */
function foldRow(row, folded) {
  const cell = row.cells[0];
  if (folded && !cell.querySelector(".findable")) {
    const content = [...cell.childNodes];
    append(cell, "div", "findable").append(...content);
  }
  row.classList.toggle("folded", folded);
  const findable = cell.querySelector(".findable");
  if (folded) findable?.setAttribute("hidden", "until-found");
  else findable?.removeAttribute("hidden");
}
