package top

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"

	"github.com/charmbracelet/x/ansi"
)

// column is a column of a table of T.
type column[T any] struct {
	layout.Column
	// cell gives the text for w cells; the table cuts and pads it.
	cell func(row T, w int) string
	// order is nil if the table cannot be sorted by the column.
	order func(a, b T) int
}

// figures returns a column that shows a figure, which may be unknown, and sorts
// the largest first.
func figures[T any, K cmp.Ordered](c layout.Column, figure func(T) *K, format func(K) string) column[T] {
	return column[T]{
		Column: c,
		cell:   func(row T, _ int) string { return units.Maybe(figure(row), format) },
		order:  func(a, b T) int { return cmp.Compare(record.Value(figure(b)), record.Value(figure(a))) },
	}
}

func ascending[T any, K cmp.Ordered](key func(T) K) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(a), key(b)) }
}

func descending[T any, K cmp.Ordered](key func(T) K) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(b), key(a)) }
}

// navigable is what the keys do to a table, whatever its rows are.
type navigable interface {
	move(rows, pages int)
	sortNext(step int)
	sortBy(title string)
	reverse()
	query() *string
	filterAndSort()
}

// table is a list that can be sorted, filtered and scrolled. Drawing it costs
// only the rows in view.
type table[T any] struct {
	columns []column[T]
	// id identifies a row, so that the selection follows it when the order changes.
	id func(T) string
	// text is what the filter searches.
	text func(T) string

	sorted   int
	reversed bool
	filter   string
	all      []T
	rows     []T
	// index is the selected row, top the first in view, and page how many are in view.
	index, top, page int
	// chosen is the id of the row that the user moved to. Without one the
	// selection stays on the first row.
	chosen string
	// drawn is the width of the latest drawing.
	drawn int
}

// set replaces the rows. Their order breaks ties.
func (t *table[T]) set(rows []T) {
	t.all = rows
	t.filterAndSort()
}

func (t *table[T]) filterAndSort() {
	filter := strings.ToLower(t.filter)
	t.rows = slices.DeleteFunc(slices.Clone(t.all), func(row T) bool {
		return filter != "" && !strings.Contains(strings.ToLower(t.text(row)), filter)
	})
	slices.SortStableFunc(t.rows, t.columns[t.sorted].order)
	if t.reversed {
		slices.Reverse(t.rows)
	}
	if t.chosen != "" {
		if i := slices.IndexFunc(t.rows, func(row T) bool { return t.id(row) == t.chosen }); i >= 0 {
			t.index = i
		}
	}
	t.index = max(0, min(t.index, len(t.rows)-1))
}

// scroll keeps the selected row within page rows in view, and returns those.
func (t *table[T]) scroll(page int) (from, to int) {
	t.page = max(page, 1)
	t.top = max(0, min(t.top, t.index, len(t.rows)-t.page), t.index-t.page+1)
	return t.top, min(len(t.rows), t.top+t.page)
}

func (t *table[T]) current() (row T, ok bool) {
	if len(t.rows) == 0 {
		return row, false
	}
	return t.rows[t.index], true
}

func (t *table[T]) move(rows, pages int) {
	t.index = max(0, min(t.index+rows+pages*t.page, len(t.rows)-1))
	t.chosen = ""
	if t.index > 0 {
		t.chosen = t.id(t.rows[t.index])
	}
}

func (t *table[T]) sortNext(step int) {
	for n, i := len(t.columns), 1; i < n; i++ {
		if c := t.columns[(t.sorted+n+i*step)%n]; c.order != nil && c.From <= t.drawn {
			t.sortBy(c.Title)
			return
		}
	}
}

func (t *table[T]) sortBy(title string) {
	if i := slices.IndexFunc(t.columns, func(c column[T]) bool { return c.Title == title }); i >= 0 {
		t.sorted, t.reversed = i, false
		t.rewind()
	}
}

func (t *table[T]) reverse() {
	t.reversed = !t.reversed
	t.rewind()
}

func (t *table[T]) rewind() {
	t.index, t.chosen = 0, ""
	t.filterAndSort()
}

func (t *table[T]) query() *string { return &t.filter }

// stretch shares w cells among the columns.
func (t *table[T]) stretch(w int) (columns layout.Table) {
	t.drawn = w
	for _, c := range t.columns {
		columns = append(columns, c.Column)
	}
	columns.Stretch(w)
	return columns
}

func (t *table[T]) heading(columns layout.Table) string {
	titles := columns.Titles()
	for i, title := range titles {
		switch {
		case i != t.sorted:
			titles[i] = bold.on(title)
		case t.reversed:
			titles[i] = accent.on(title + "▲")
		default:
			titles[i] = accent.on(title + "▼")
		}
	}
	return columns.Clipped(titles...)
}

// row draws one row. If it is selected, the first two columns, which name it, are highlighted.
func (t *table[T]) row(columns layout.Table, row T, marked bool) string {
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i] = t.columns[i].cell(row, c.Width)
	}
	if marked {
		return selected.on(ansi.Strip(columns.Clipped(cells[:2]...))) + " " + columns[2:].Clipped(cells[2:]...)
	}
	return columns.Clipped(cells...)
}

// draw gives the heading and the rows in view, in w by h cells. empty stands in
// for the rows if there are none.
func (t *table[T]) draw(w, h int, focused bool, empty string) []string {
	columns := t.stretch(w)
	lines := []string{t.heading(columns)}
	if len(t.rows) == 0 {
		return append(lines, t.emptyLine(empty))
	}
	from, to := t.scroll(h - 1)
	for i := from; i < to; i++ {
		lines = append(lines, t.row(columns, t.rows[i], focused && i == t.index))
	}
	return lines
}

func (t *table[T]) emptyLine(reason string) string {
	if len(t.all) > 0 {
		reason = "Nothing matches the filter; Esc clears it."
	}
	return dim.on(reason)
}

// rowCount says how many rows there are, and how many of them the filter leaves.
func (t *table[T]) rowCount() string {
	if t.filter == "" {
		return units.Count(len(t.all))
	}
	return units.Count(len(t.rows)) + " of " + units.Count(len(t.all))
}
