package profile

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/units"
)

// writeCollapsed writes a line "root;…;leaf VALUE" for each stack.
func (p *Profile) writeCollapsed(w io.Writer) error {
	field := func(name string) string { return strings.ReplaceAll(cmp.Or(name, "?"), ";", ":") }
	names := make([]string, len(p.tree.frames.list))
	for i, f := range p.tree.frames.list {
		names[i] = field(strings.TrimSpace(units.Text(f.Method)))
	}
	out, several := bufio.NewWriter(w), p.several()
	var path []string
	for _, s := range p.stacks() {
		path = path[:0]
		for frame := range p.tree.walk(s.node) {
			path = append(path, names[frame])
		}
		t := p.threads.list[s.thread]
		if p.Threads {
			path = append(path, field(t.label()))
		}
		if several {
			path = append(path, field(t.jvm.label()))
		}
		slices.Reverse(path)
		if _, err := out.WriteString(strings.Join(path, ";") + " " + strconv.FormatInt(p.Event.value(p.weights[s]), 10) + "\n"); err != nil {
			return err
		}
	}
	return out.Flush()
}
