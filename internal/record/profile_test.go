package record_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

// documentedProfile is the example of docs/records.md.
const documentedProfile = `{"type":"profile","time":"2026-01-02T03:04:05Z","pid":7,"duration_ns":1000000000,"event":"cpu","period_ns":52631578,` +
	`"threads":{"oldest":1,"first":1,"new":[{"tid":8,"name":"main","role":"application"}]},` +
	`"frames":{"oldest":1,"first":1,"new":[{"method":"Shop.main","line":3},{"method":"Shop.price"},{"method":"Shop.tax"}]},` +
	`"stacks":{"oldest":1,"first":1,"new":[[0,1,2],[1,3]]},"samples":[[900000000,1,2,1],[400000000,1,3,1,17]]}` + "\n"

func samplesOf(records []record.Record) (samples []record.StackSample, lost int64, duration time.Duration) {
	for _, r := range records {
		if p, ok := r.(*record.Profile); ok {
			samples = append(samples, p.Samples...)
			lost += p.Lost
			duration += p.Duration
		}
	}
	return samples, lost, duration
}

func TestDocumentedProfile(t *testing.T) {
	got, _, err := readAll(header + documentedProfile)
	samples, _, _ := samplesOf(got)
	end, thread, main := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), record.ThreadRef{TID: 8, Name: "main"}, &record.Frame{Method: "Shop.main", Line: 3}
	want := []record.StackSample{
		{Time: end.Add(-900 * time.Millisecond), Thread: thread, Role: "application", Frames: []*record.Frame{{Method: "Shop.price"}, main}, Value: 1},
		{Time: end.Add(-400 * time.Millisecond), Thread: thread, Role: "application", Frames: []*record.Frame{{Method: "Shop.tax"}, main}, Value: 1, LateFor: 17},
	}
	if diff := cmp.Diff(want, samples); diff != "" || err != nil {
		t.Fatal(err, diff)
	}
	if again := string(recordtest.Encode(t, got)); again != header+documentedProfile {
		t.Errorf("written as %s", again)
	}
	twice := string(recordtest.Encode(t, append(got, got[1])))
	if strings.Count(twice, "Shop.main") != 1 || strings.Count(twice, `"stacks"`) != 1 {
		t.Errorf("a stack was written twice: %s", twice)
	}
}

func TestProfilesOfJoinedFilesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := recordtest.Profiles().Draw(t, "first"), recordtest.Profiles().Draw(t, "second")
		got, damage, err := readAll(header + string(recordtest.Encode(t, first)) + header + string(recordtest.Encode(t, second)))
		got = slices.DeleteFunc(got, func(r record.Record) bool { return r.Head().Type == record.TypeHeader })
		if diff := cmp.Diff(slices.Concat(first, second), got); diff != "" || damage.Lines > 0 || err != nil {
			t.Fatalf("%v, %+v\n%s", err, damage, diff)
		}
	})
}

func TestMissingProfileLineGivesNoWrongStack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profiles := recordtest.Profiles().Draw(t, "profiles")
		lines := slices.Collect(strings.Lines(string(recordtest.Encode(t, profiles))))
		gone := rapid.IntRange(0, len(lines)-1).Draw(t, "gone")
		records, _, err := readAll(header + strings.Join(slices.Delete(lines, gone, gone+1), ""))
		got, lost, _ := samplesOf(records)
		want, wantLost, _ := samplesOf(slices.Concat(profiles[:gone], profiles[gone+1:]))
		if err != nil || int64(len(got))+lost != int64(len(want))+wantLost {
			t.Fatalf("%v: %d samples and %d lost, of %d and %d", err, len(got), lost, len(want), wantLost)
		}
		for _, s := range got {
			if !slices.ContainsFunc(want, func(w record.StackSample) bool { return cmp.Equal(w, s) }) {
				t.Fatalf("invented %+v", s)
			}
		}
	})
}

func TestFullTablesAreStartedAnew(t *testing.T) {
	numbered := func(n int) *record.Frame { return &record.Frame{Method: fmt.Sprint("m", n)} }
	recursion := slices.Repeat([]*record.Frame{numbered(0)}, 1000)
	for name, c := range map[string]struct {
		samples int
		sample  func(i int) record.StackSample
	}{
		"threads": {10_100, func(i int) record.StackSample {
			return record.StackSample{Thread: record.ThreadRef{TID: i}, Frames: recursion[:1]}
		}},
		"frames": {25_100, func(i int) record.StackSample {
			return record.StackSample{Frames: []*record.Frame{numbered(i), numbered(-i), recursion[0]}}
		}},
		"stacks": {250, func(i int) record.StackSample {
			return record.StackSample{Frames: append(slices.Clone(recursion), numbered(i))}
		}},
		"text": {10, func(i int) record.StackSample {
			return record.StackSample{Frames: []*record.Frame{{Method: strings.Repeat("x", 1<<20), Line: i}}}
		}},
		"one line": {1100, func(int) record.StackSample { return record.StackSample{Frames: recursion} }},
	} {
		p := &record.Profile{Duration: time.Second, Lost: 2}
		for i := range c.samples {
			p.Samples = append(p.Samples, c.sample(i))
		}
		records, damage, err := readAll(header + string(recordtest.Encode(t, []record.Record{p})))
		got, lost, duration := samplesOf(records)
		same := slices.EqualFunc(got, p.Samples, func(a, b record.StackSample) bool {
			return a.Thread == b.Thread && slices.EqualFunc(a.Frames, b.Frames, func(a, b *record.Frame) bool { return *a == *b })
		})
		if !same || len(records) != 3 || lost != 2 || duration != time.Second || damage.Lines > 0 || err != nil {
			t.Errorf("%s: same %v, %d records, %d lost, %v, %+v, %v", name, same, len(records), lost, duration, damage, err)
		}
	}
}

func TestDamagedProfiles(t *testing.T) {
	for _, c := range []struct {
		old, new string
		damaged  int
		lost     int64
	}{
		{`"stacks":{"oldest":1,"first":1`, `"stacks":{"oldest":1,"first":9000000000`, 1, 0},
		{`"frames":{"oldest":1`, `"frames":{"oldest":-9223372036854775808`, 1, 0},
		{"[1,3]", "[]", 1, 0},
		{"[900000000,1,2,1]", "[1]", 1, 0},
		{`[1,3]]},"samples":[`, "[1" + strings.Repeat(",3", 20_000) + `]]},"samples":[[0,1,20000,1],`, 1, 0},
		{`[1,3]]},"samples":[`, "[1" + strings.Repeat(",3", 2000) + `]]},"samples":[` + strings.Repeat("[0,1,2000,1],", 1000), 1, 0},
		{"[1,3]", "[3,3]", 0, 1},
		{"[1,3]", "[1,4]", 0, 1},
		{"[900000000,1,2,1]", "[900000000,-1,2,1]", 0, 1},
	} {
		records, damage, err := readAll(header + strings.Replace(documentedProfile, c.old, c.new, 1))
		if _, lost, _ := samplesOf(records); damage.Lines != c.damaged || lost != c.lost || err != nil {
			t.Errorf("%.50s: %d lost, %+v, %v", c.new, lost, damage, err)
		}
	}
}

// Whatever samples are read are whole, and read the same once written again.
func FuzzProfile(f *testing.F) {
	f.Add(documentedProfile + documentedProfile)
	f.Fuzz(func(t *testing.T, text string) {
		stacks := func(records []record.Record) (all [][]*record.Frame) {
			samples, _, _ := samplesOf(records)
			for _, s := range samples {
				all = append(all, s.Frames)
			}
			return all
		}
		first, _, _ := readAll(header + text)
		samples, _, _ := samplesOf(first)
		second, damage, err := readAll(header + string(recordtest.Encode(t, []record.Record{&record.Profile{Samples: samples}})))
		if !reflect.DeepEqual(stacks(first), stacks(second)) || damage.Lines > 0 || err != nil {
			t.Errorf("the stacks changed: %+v, %v", damage, err)
		}
	})
}
