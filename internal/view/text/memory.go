package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// Memory prints a memory record, with at most top classes and top chains.
func Memory(w io.Writer, m *record.Memory, top int, o Options) error {
	lines := residentLines(m, o.Width)
	if m.UncoveredRoots != nil {
		lines = append(lines, "")
		if !m.Consistent {
			lines = append(lines, wrap("Estimate: ", units.Text(m.Estimate)+".", o.Width)...)
		}
		lines = append(lines, histogramLines(m.Histogram, top)...)
		if m.HeldClass != "" {
			lines = append(append(lines, ""), holderLines(m, top, o.Width)...)
		}
		left := "objects held only by weak, soft or phantom references, or only by these roots: " + strings.Join(m.UncoveredRoots, ", ") + "."
		lines = append(append(lines, ""), wrap("Not counted: ", units.Text(left), o.Width)...)
		lines = append(append(lines, ""), suspectLines(m, top, o.Width)...)
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

func residentLines(m *record.Memory, width int) []string {
	title := fmt.Sprintf("pid %d: %s resident", m.PID, units.Bytes(m.ResidentBytes))
	if m.LimitBytes != nil {
		title += fmt.Sprintf(", %s of its cgroup's limit of %s", units.Percent(units.Share(m.ResidentBytes, *m.LimitBytes)), units.Bytes(*m.LimitBytes))
	}
	var rows [][]string
	var add func(categories []record.MemoryCategory, indent string)
	add = func(categories []record.MemoryCategory, indent string) {
		for _, c := range categories {
			rows = append(rows, []string{units.Bytes(c.ResidentBytes), units.Percent(units.Share(c.ResidentBytes, m.ResidentBytes)), indent + units.Text(c.Name)})
			add(c.Children, indent+"  ")
		}
	}
	add(m.Categories, "")
	lines := append([]string{title}, layout.Table{layout.Right("RESIDENT", 0), layout.Right("SHARE", 0), layout.Left("WHERE", 0)}.Fitted(rows)...)
	for _, note := range slices.Concat(nativeNotes(m), m.Notes) {
		lines = append(lines, wrap("", units.Text(note), width)...)
	}
	return lines
}

// nativeNotes says what is known of the memory within malloc and the mapped files.
func nativeNotes(m *record.Memory) (notes []string) {
	if direct := record.BufferPoolNamed(m.Buffers, record.DirectBuffers); direct.Name != "" {
		notes = append(notes, "Direct buffers, within malloc: "+bufferFigures(direct)+".")
	}
	if free := m.MallocFreeBytes; free != nil {
		advice := ""
		if units.Share(*free, m.ResidentBytes) >= 0.1 {
			advice = " Less is kept with MALLOC_ARENA_MAX=2, or with -XX:TrimNativeHeapInterval in a JDK that has it."
		}
		notes = append(notes, "Free but resident, within malloc: "+units.Bytes(*free)+"."+advice)
	}
	if mapped := record.BufferPoolNamed(m.Buffers, record.MappedBuffers); mapped.Count > 0 {
		notes = append(notes, "Mapped buffers, resident or not: "+bufferFigures(mapped)+".")
	}
	return notes
}

func bufferFigures(pool record.BufferPool) string {
	return units.Bytes(pool.UsedBytes) + " in " + units.Plural(pool.Count, "buffer") + units.Phrase(", of at most ", pool.MaxBytes, units.Bytes, "")
}

func histogramLines(classes []record.ClassCount, top int) []string {
	all := sumClasses(classes)
	shown := slices.Clip(classes[:min(top, len(classes))])
	if rest := classes[len(shown):]; len(rest) > 0 {
		others := sumClasses(rest)
		others.Name = "(" + units.Plural(len(rest), "other class") + ")"
		shown = append(shown, others)
	}
	var rows [][]string
	for _, c := range shown {
		rows = append(rows, []string{units.Bytes(c.Bytes), units.Percent(units.Share(c.Bytes, all.Bytes)), units.Count(c.Instances), units.Text(c.Name)})
	}
	return append([]string{"Reachable: " + units.Plural(all.Instances, "object") + ", " + units.Bytes(all.Bytes)},
		layout.Table{layout.Right("BYTES", 0), layout.Right("SHARE", 0), layout.Right("INSTANCES", 0), layout.Left("CLASS", 0)}.Fitted(rows)...)
}

func sumClasses(classes []record.ClassCount) (sum record.ClassCount) {
	for _, c := range classes {
		sum.Instances += c.Instances
		sum.Bytes += c.Bytes
	}
	return sum
}

func holderLines(m *record.Memory, top, width int) []string {
	if len(m.Holders) == 0 {
		return wrap("", "Found no reachable instance of "+units.Text(m.HeldClass)+". Classes that extend or implement it are not included: give one of those.", width)
	}
	lines := []string{"What holds " + units.Text(m.HeldClass) + ":"}
	var rest record.Holder
	for i, h := range m.Holders {
		if i >= top {
			rest.Instances += h.Instances
			rest.Bytes += h.Bytes
			continue
		}
		lines = append(lines, hanging("  ", fmt.Sprintf("%s: %s (%s)", chain(h.Path), units.Count(h.Instances), units.Bytes(h.Bytes)), width)...)
	}
	if rest.Instances > 0 {
		lines = append(lines, fmt.Sprintf("  %s: %s (%s)", units.Plural(len(m.Holders)-top, "other chain"), units.Count(rest.Instances), units.Bytes(rest.Bytes)))
	}
	return lines
}

func suspectLines(m *record.Memory, top, width int) []string {
	if len(m.Suspects) == 0 {
		return wrap("", "No suspects: no one chain of references holds much of what is reachable.", width)
	}
	title := "Suspects, by their share of what is reachable"
	if m.ReachableNativeBytes > 0 {
		title += " (with " + units.Bytes(m.ReachableNativeBytes) + " in direct buffers)"
	}
	lines := wrap("", title+":", width)
	all := sumClasses(m.Histogram).Bytes + m.ReachableNativeBytes
	for _, s := range m.Suspects[:min(top, len(m.Suspects))] {
		summary := fmt.Sprintf("%s holds %s (%s) in %s", chain(s.Path[max(0, len(s.Path)-1):]),
			units.Bytes(s.Bytes), units.Percent(units.Share(s.Bytes, all)), units.Plural(s.Objects, "object"))
		if s.NativeBytes > 0 {
			summary += "; " + units.Bytes(s.NativeBytes) + " of that is in direct buffers"
		}
		lines = append(lines, hanging("  ", summary, width)...)
		if len(s.Path) > 1 {
			lines = append(lines, wrap("    reached by: ", chain(s.Path), width)...)
		}
		if len(s.Through) > 0 {
			lines = append(lines, wrap("    most of it: ", chain(s.Through)+" ("+units.Bytes(s.ThroughBytes)+")", width)...)
		}
	}
	if len(m.Suspects) > top {
		lines = append(lines, "  and "+units.Plural(len(m.Suspects)-top, "smaller suspect"))
	}
	return lines
}

func chain(links []string) string { return units.Text(strings.Join(links, " → ")) }

// hanging wraps a text so that its later rows are indented more than its first.
func hanging(indent, text string, width int) []string {
	rows := wrap(indent+"  ", text, width)
	rows[0] = rows[0][2:]
	return rows
}
