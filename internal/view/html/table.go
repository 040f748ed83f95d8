package html

import (
	"fmt"
	"strconv"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// table is a table under a title. The script sorts it, filters it, and sums it again for a part of the time.
type table struct {
	id, title, remark string
	columns           []column
	rows              []markup
}

type column struct {
	title, style, order string
	// format names the entry of CELLS, in assets/range.js, that fills its cells from one of the ledger's sums.
	format string
	sum    int
}

func words(title string) column { return column{title: title} }

func figures(title string) column { return column{title: title, style: "n"} }

// sorted marks the column that the rows are in descending order of.
func (c column) sorted() column {
	c.order = "descending"
	return c
}

// from says which of a row's sums the column shows for a part of the time, and how.
func (c column) from(sum int, format string) column {
	c.sum, c.format = sum, format
	return c
}

// ofWhole marks a column that is left out for a part of the time.
func (c column) ofWhole() column { return c.from(0, "none") }

// add adds a row, whose id is 0 if the ledger does not have it.
func (t *table) add(id rowID, cells ...markup) { t.addStyled(id, "", cells...) }

func (t *table) addStyled(id rowID, style string, cells ...markup) {
	a := class(style)
	if id != 0 {
		a = append(a, "data-id", strconv.Itoa(int(id)))
	}
	t.rows = append(t.rows, el("tr", a, cells...))
}

// markup gives nothing for a table without rows.
func (t *table) markup() markup {
	if len(t.rows) == 0 {
		return ""
	}
	var headings []markup
	for _, c := range t.columns {
		a := attrs{"class", c.style, "aria-sort", c.order}
		if c.format != "" {
			a = append(a, "data-format", c.format, "data-sum", strconv.Itoa(c.sum))
		}
		headings = append(headings, el("th", a, text(c.title)))
	}
	parts := []markup{title(t.title), el("div", class("scroll"), el("table", nil, el("thead", nil, el("tr", nil, headings...)), el("tbody", nil, t.rows...)))}
	if t.remark != "" {
		parts = append(parts, note(t.remark))
	}
	return el("div", class("table "+t.id), parts...)
}

// title gives a heading, on a line that the script adds to.
func title(words string) markup { return el("div", class("title"), el("h2", nil, text(words))) }

func cell(content ...markup) markup { return el("td", nil, content...) }

// number gives a cell that sorts by v, whatever unit it is shown in.
func number[T ~int64 | ~int](v *T, format func(T) string) markup {
	if v == nil {
		return el("td", attrs{"class", "n", "data-v", "-1"}, units.Unknown)
	}
	return el("td", attrs{"class", "n", "data-v", strconv.FormatInt(int64(*v), 10)}, text(format(*v)))
}

func duration(d *time.Duration) markup { return number(d, units.Duration) }

// bar gives a cell with a share as a figure and as a bar. It sorts by d.
func bar(d time.Duration, share float64, role record.Role) markup {
	style := fmt.Sprintf("--w:%.0f%%", 100*max(0, min(1, share)))
	return el("td", attrs{"class", "n bar " + string(role.Known()), "data-v", strconv.FormatInt(int64(d), 10), "style", style}, text(units.Percent(share)))
}

func badge(style, label string) markup { return " " + el("span", class("badge "+style), name(label)) }

func rowsOf(shown, all int, which string) string {
	if shown >= all {
		return ""
	}
	return "The " + units.Count(shown) + " " + which + " of " + units.Count(all) + "."
}
