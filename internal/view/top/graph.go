package top

import (
	"math"
	"strings"

	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

var (
	eighths = [...]string{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"}
	shades  = [...]string{"█", "▓", "▒", "░"}
)

// painter draws meters and graphs. Without colour, it tells layers apart by shade.
type painter struct{ mono bool }

// swatch draws n cells of a layer.
func (p painter) swatch(colours []style, layer, n int) string {
	if p.mono {
		return layout.Repeat(shades[layer], n)
	}
	return colours[layer].on(layout.Repeat("■", n))
}

// meter draws layers, each a share of the whole, end to end in w cells.
func (p painter) meter(w int, colours []style, layers ...float64) string {
	var b strings.Builder
	sum, drawn := 0.0, 0
	for i, v := range layers {
		sum += v
		end := max(drawn, steps(sum, w))
		b.WriteString(p.swatch(colours, i, end-drawn))
		drawn = end
	}
	return b.String() + dim.on(layout.Repeat("·", w-drawn))
}

// fullness is a meter of one layer that turns red when nearly full.
func (p painter) fullness(w int, ratio float64) string {
	if ratio >= 0.9 {
		return p.meter(w, []style{red}, ratio)
	}
	return p.meter(w, []style{cyan}, ratio)
}

// graph draws the history in w by h cells, a column an interval and the latest
// on the right. layers gives a point's shares of the full height, bottom first.
func (p painter) graph(history []point, w, h int, colours []style, layers func(point) []float64) []string {
	history = history[max(0, len(history)-max(w, 0)):]
	lines := make([]string, max(h, 0))
	for row := range lines {
		var b strings.Builder
		if row == h-1 {
			b.WriteString(dim.on(layout.Repeat("·", w-len(history))))
		} else {
			b.WriteString(layout.Repeat(" ", w-len(history)))
		}
		for _, pt := range history {
			b.WriteString(p.cell(layers(pt), colours, h-1-row, h))
		}
		lines[row] = b.String()
	}
	return lines
}

// magnified scales layers up, in steps, if the last w points are all low, so that
// one core in 64 is still visible. The note gives the range if it is not the whole.
func magnified(history []point, w int, layers func(point) []float64) (scaled func(point) []float64, note string) {
	peak := 0.0
	for _, p := range history[max(0, len(history)-max(w, 0)):] {
		sum := 0.0
		for _, v := range layers(p) {
			sum += v
		}
		peak = max(peak, sum)
	}
	for _, full := range []float64{0.1, 0.5} {
		if peak <= full {
			return func(p point) []float64 {
				shares := layers(p)
				for i := range shares {
					shares[i] /= full
				}
				return shares
			}, dim.on("0-" + units.Percent(full))
		}
	}
	return layers, ""
}

// cell draws the cell of a column that is row cells above the bottom. A cell has
// two colours at most, so it shows the two layers that fill most of it.
func (p painter) cell(layers []float64, colours []style, row, h int) string {
	var fills [len(shades)]int
	sum, filled, most := 0.0, 0, 0
	for i, v := range layers {
		sum += v
		fills[i] = max(0, min(8, steps(sum, 8*h)-8*row)-filled)
		filled += fills[i]
		if fills[i] > fills[most] {
			most = i
		}
	}
	next := most
	for i, fill := range fills {
		if i != most && fill > 0 && (next == most || fill > fills[next]) {
			next = i
		}
	}
	switch {
	case filled == 0 && row == 0:
		return dim.on(eighths[1])
	case filled == 0:
		return " "
	case filled == 8 && p.mono:
		return shades[most]
	case filled == 8 && next != most:
		lower, upper := min(most, next), max(most, next)
		return colours[lower].over(colours[upper]).on(eighths[8-fills[upper]])
	}
	return colours[most].on(eighths[filled])
}

// steps rounds a ratio to a whole number from 0 to n.
func steps(ratio float64, n int) int {
	if !(ratio > 0) || n <= 0 {
		return 0
	}
	return int(math.Round(min(ratio, 1) * float64(n)))
}
