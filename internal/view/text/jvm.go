package text

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// PS prints a table of JVMs, and under it why some things cannot be seen.
func PS(w io.Writer, jvms []*record.JVM, o Options) error {
	columns := layout.Table{
		layout.Left("PID", 0), layout.Left("NAME", 0), layout.Left("JDK", 0),
		layout.Left("GC", 0), layout.Left("CONTAINER", 0), layout.Left("VISIBLE", 0),
	}
	var rows [][]string
	var notes []string
	pids := map[string][]string{}
	for _, jvm := range jvms {
		pid := strconv.Itoa(jvm.PID)
		rows = append(rows, []string{
			pid, o.name(orUnknown(jvm.Name), 48), orUnknown(release(jvm)),
			orUnknown(jvm.Collector), orUnknown(jvm.ShortContainer()), visible(jvm),
		})
		for _, gap := range gaps(jvm, nil) {
			note := gap.String()
			if pids[note] == nil {
				notes = append(notes, note)
			}
			pids[note] = append(pids[note], pid)
		}
	}
	v := newView(w, modeReport, o)
	v.print(columns.Fitted(rows)...)
	for _, note := range notes {
		v.section(wrap("", "pid "+strings.Join(pids[note], ", ")+": "+note, o.Width))
	}
	return v.Flush()
}

// name shortens a name to what a terminal has room for, when rest columns are
// taken by other things.
func (o Options) name(s string, rest int) string {
	if o.Width == 0 {
		return s
	}
	return shorten(s, max(o.Width-rest, 12))
}

func orUnknown(s string) string { return cmp.Or(units.Text(s), units.Unknown) }

// release gives the version, and the runtime unless it is the usual one.
func release(jvm *record.JVM) string {
	if jvm.Runtime == "hotspot" {
		return jvm.Version
	}
	return strings.TrimSpace(jvm.Runtime + " " + jvm.Version)
}

// identify gives a JVM as in "Shop (pid 12, JDK 21.0.5, G1)".
func identify(jvm *record.JVM) string {
	var facts phrases
	facts.add("pid", strconv.Itoa(jvm.PID))
	if jvm.Runtime == "hotspot" {
		facts.add("JDK", jvm.Version)
	} else {
		facts.add(release(jvm))
	}
	facts.add(jvm.Collector)
	facts.add("container", jvm.ShortContainer())
	return units.Text(cmp.Or(jvm.Name, "JVM") + " (" + facts.String() + ")")
}

// visible says which capabilities a JVM has in full.
func visible(jvm *record.JVM) string {
	var have, lack []string
	for _, c := range record.Capabilities {
		if _, partial := jvm.Unavailable[c]; jvm.Sources[c] != "" && !partial {
			have = append(have, string(c))
		} else {
			lack = append(lack, string(c))
		}
	}
	switch {
	case len(lack) == 0:
		return "all"
	case len(lack) < len(have):
		return "all but " + strings.Join(lack, ",")
	}
	return orUnknown(strings.Join(have, ","))
}

// gap is what cannot be seen for one reason.
type gap struct {
	reason           string
	missing, partial phrases
}

func (g gap) String() string {
	var what []string
	if g.missing != nil {
		what = append(what, g.missing.String()+" not seen")
	}
	if g.partial != nil {
		what = append(what, g.partial.String()+" seen in part")
	}
	return strings.Join(what, "; ") + ": " + units.Text(g.reason)
}

// gaps groups what is unavailable by reason, leaving out what before, which may
// be nil, already said.
func gaps(jvm, before *record.JVM) (list []gap) {
	for _, c := range record.Capabilities {
		reason := jvm.Unavailable[c]
		if reason == "" || before != nil && before.Unavailable[c] == reason {
			continue
		}
		i := slices.IndexFunc(list, func(g gap) bool { return g.reason == reason })
		if i < 0 {
			i, list = len(list), append(list, gap{reason: reason})
		}
		if jvm.Sources[c] == "" {
			list[i].missing.add(string(c))
		} else {
			list[i].partial.add(string(c))
		}
	}
	return list
}
