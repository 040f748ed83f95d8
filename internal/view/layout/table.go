package layout

import "strings"

// Column describes one column of a table.
type Column struct {
	Title string
	Width int
	Right bool
	// Grow and Most are for [Table.Stretch]: the column's share of the spare
	// cells, and its greatest width unless that is 0.
	Grow, Most int
	// From is the narrowest table in which Stretch leaves room for the column.
	From int
}

// Left returns a column whose values are aligned on the left.
func Left(title string, width int) Column { return Column{Title: title, Width: width} }

// Right returns a column whose values are aligned on the right.
func Right(title string, width int) Column { return Column{Title: title, Width: width, Right: true} }

// Pad aligns a value in the column. One that is too wide stays whole.
func (c Column) Pad(value string) string {
	if c.Right {
		return Repeat(" ", c.Width-Width(value)) + value
	}
	return value + Repeat(" ", c.Width-Width(value))
}

// Table is columns with a space between each two.
type Table []Column

// Row aligns values under the first columns. One that is too wide shifts the rest.
func (t Table) Row(values ...string) string {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = t[i].Pad(value)
	}
	return strings.TrimRight(strings.Join(cells, " "), " ")
}

// Titles returns the title of each column.
func (t Table) Titles() (titles []string) {
	for _, c := range t {
		titles = append(titles, c.Title)
	}
	return titles
}

// Lines returns the line of titles and a line for each row.
func (t Table) Lines(rows ...[]string) []string {
	lines := []string{t.Row(t.Titles()...)}
	for _, values := range rows {
		lines = append(lines, t.Row(values...))
	}
	return lines
}

// Fitted sets each column to the width of its contents, and returns the Lines.
func (t Table) Fitted(rows [][]string) []string {
	for i := range t {
		c := &t[i]
		c.Width = Width(c.Title)
		for _, values := range rows {
			c.Width = max(c.Width, Width(values[i]))
		}
		if !c.Right || i > 0 && t[i-1].Right {
			c.Width++
		}
	}
	return t.Lines(rows...)
}

// Stretch widens the columns to fill w cells. One that has no room gets a Width of 0.
func (t Table) Stretch(w int) {
	spare := w + 1
	for i, c := range t {
		if c.From > w {
			t[i].Width = 0
		} else {
			spare -= c.Width + 1
		}
	}
	for before := 0; spare > 0 && spare != before; {
		before = spare
		for i := range t {
			c := &t[i]
			for range c.Grow {
				if spare > 0 && c.Width > 0 && (c.Most == 0 || c.Width < c.Most) {
					c.Width++
					spare--
				}
			}
		}
	}
}

// Clipped is Row for a screen: it cuts a value that is too wide, leaves out the
// columns that have no room, and pads the last.
func (t Table) Clipped(values ...string) string {
	cells := make([]string, 0, len(values))
	for i, value := range values {
		if c := t[i]; c.Width > 0 {
			cells = append(cells, c.Pad(Cut(value, c.Width)))
		}
	}
	return strings.Join(cells, " ")
}
