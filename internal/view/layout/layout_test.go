package layout

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFitCountsCells(t *testing.T) {
	check(t, []string{Fit("注文", 5), Fit("注文処理", 6), Fit("\x1b[1mab\x1b[m", 3), Fit("e\u0301", 2), Fit("abc", -1)},
		"注文 ", "注文… ", "\x1b[1mab\x1b[m ", "e\u0301 ", "")
}

func TestWrapKeepsWordsWhole(t *testing.T) {
	check(t, Wrap([]string{"a", "注文", "b", "much-too-long", "c"}, 6), "a 注文", "b", "much-too-long", "c")
	check(t, Hang("1. ", []string{"twenty-cells-of-text", "more"}, 5), "1. twenty-cells-of-text", "   more")
}

func TestRowsShiftAndClippedRowsDoNot(t *testing.T) {
	table := Table{Right("N", 3), Left("NAME", 5), Left("NOTE", 4)}
	check(t, table.Lines([]string{"1", "注文", "x"}, []string{"12345", "a"}), "  N NAME  NOTE", "  1 注文  x", "12345 a")
	check(t, []string{table.Clipped("12345", "a", "x")}, "12… a     x   ")
}

func TestFitted(t *testing.T) {
	check(t, Table{Right("A", 0), Right("B", 0), Left("C", 0), Left("D", 0)}.Fitted([][]string{{"100", "2", "注文", "d"}}),
		"  A  B C     D", "100  2 注文  d")
}

func TestStretch(t *testing.T) {
	for w, want := range map[int]string{5: "a   b  ", 10: "a     b   ", 15: "a         b    ", 16: "a       b    c  "} {
		table := Table{{Width: 3, Grow: 2}, {Width: 3, Grow: 1, Most: 5}, {Width: 3, From: 16}}
		table.Stretch(w)
		check(t, []string{table.Clipped("a", "b", "c")}, want)
	}
}
