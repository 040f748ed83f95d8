package proc

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func parseAll(text string) ([]Mapping, error) {
	var all []Mapping
	err := parseMaps(strings.NewReader(text), func(m Mapping) error {
		all = append(all, m)
		return nil
	})
	return all, err
}

func TestParseMapsRoundTrip(t *testing.T) {
	mapping := rapid.Custom(func(t *rapid.T) Mapping {
		start := rapid.Uint64Max(1<<63).Draw(t, "start")
		return Mapping{
			Start: start, End: start + rapid.Uint64Range(1, 1<<40).Draw(t, "size"),
			Offset: rapid.Uint64().Draw(t, "offset"), Inode: rapid.Uint64().Draw(t, "inode"),
			Read: true, Exec: rapid.Bool().Draw(t, "exec"), Device: "fd:01",
			Path:     rapid.StringMatching(`(/[a-zA-Z:é \n]{0,12}){0,3}`).Draw(t, "path"),
			Resident: rapid.Int64Range(0, 1<<30).Draw(t, "KiB") << 10,
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(mapping).Draw(t, "mappings")
		var text strings.Builder
		for _, m := range want {
			perms, name := "r--p", strings.ReplaceAll(m.Path, "\n", `\012`)
			if m.Exec {
				perms = "r-xp"
			}
			if name != "" && rapid.Bool().Draw(t, "deleted") {
				name += " (deleted)"
			}
			fmt.Fprintf(&text, "%08x-%08x %s %08x %s %d     %s\nSize: 4 kB\nRss:   %d kB\nVmFlags: rd\n",
				m.Start, m.End, perms, m.Offset, m.Device, m.Inode, name, m.Resident>>10)
		}
		if got, err := parseAll(text.String()); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %+v, %v from\n%s", got, err, &text)
		}
	})
}

func TestResidentMappingsSumToTheKernelsTotal(t *testing.T) {
	p, _ := startCat(t, exec.Command("cat"))
	var sum int64
	for _, m := range must(p.ResidentMappings()) {
		sum += m.Resident
	}
	if want := int64(must(p.proc.ProcSMapsRollup()).Rss); sum != want {
		t.Errorf("sum = %d, smaps_rollup has %d", sum, want)
	}
}

func FuzzMaps(f *testing.F) {
	f.Add("00400000-00452000 r-xp 00001000 08:02 173521  /opt/a b/libjvm.so (deleted)\nRss: 12 kB\n")
	f.Add("7f00-7f10 ---p 00000000 00:00 0 \n")
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := parseAll(text)
		for _, m := range all {
			if m.End <= m.Start || m.Resident < 0 {
				t.Errorf("accepted %+v", m)
			}
		}
	})
}
