package history

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/replay"
	"jvmsight/internal/view/viewtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testStore is a store as a record.Sink, and what it was told and has said.
type testStore struct {
	*store
	plain   bytes.Buffer
	copy    *record.Writer
	notices []string
}

func newTestStore(t *testing.T, dir string, limit int64) *testStore {
	s := &testStore{}
	s.copy = record.NewWriter(&s.plain)
	var err error
	s.store, err = openStore(dir, limit, func(message string) { s.notices = append(s.notices, message) })
	must(t, err)
	header := viewtest.Header()
	header.Episodes = true
	must(t, s.Write(header))
	return s
}

func (s *testStore) Write(r record.Record) error {
	s.add(r)
	if err := s.copy.Write(r); err != nil {
		return err
	}
	return s.copy.Flush()
}

func (s *testStore) Flush() error {
	s.writeAll()
	return nil
}

func (s *testStore) jvm(pid int) *viewtest.JVM {
	j := viewtest.NewJVM(s, pid, "Shop")
	j.Workers = 1
	return j
}

func second(n int) time.Time { return viewtest.Start.Add(time.Duration(n) * time.Second) }

func meta(typ record.Type, at int) record.Meta {
	return record.Meta{Type: typ, Time: second(at), PID: 7}
}

type summaries []*record.Summary

func (s *summaries) Write(r record.Record) error {
	if summary, ok := r.(*record.Summary); ok {
		*s = append(*s, summary)
	}
	return nil
}

func (*summaries) Flush() error { return nil }

func summarise(t *testing.T, dir string, cut replay.Cut) (got summaries, damaged []string) {
	t.Helper()
	h, err := Read(dir)
	must(t, err)
	jvms, err := h.JVMs(cut)
	must(t, err)
	source := h.Source(jvms, cut)
	defer source.Close()
	_, err = replay.Part(source, cut, &got)
	must(t, err)
	return got, h.Damaged
}

func paths(t *testing.T, dir string) []string {
	found, err := filepath.Glob(filepath.Join(dir, "jvmsight-2*"))
	must(t, err)
	return found
}

// zcat requires that gzip itself finds no fault with the files.
func zcat(t *testing.T, dir string) string {
	t.Helper()
	text, err := exec.Command("zcat", paths(t, dir)...).Output()
	must(t, err)
	return string(text)
}

func TestAnyPartEqualsThatOfOneRecording(t *testing.T) {
	dir := t.TempDir()
	s := newTestStore(t, dir, 1<<30)
	j := s.jvm(7)
	episode := record.Episode{Finding: record.Finding{Kind: record.Throttled, Text: "first"}, Since: second(290)}
	for at := 1; at <= 700; at++ {
		if at%9 == 0 {
			j.Pause(time.Duration(at)*time.Microsecond, time.Millisecond)
		}
		j.Sample()
		if at == 610 {
			episode.Ended, episode.Text = second(590), "last"
		}
		if at == 295 || at == 610 {
			must(t, s.Write(&record.FindingChange{Meta: meta(record.TypeFinding, at), Episode: episode}))
		}
		if at%5 == 0 {
			must(t, s.Flush())
		}
	}
	// The store is not closed, as if it had been killed.
	if files, samples := len(paths(t, dir)), strings.Count(zcat(t, dir), `{"type":"sample"`); files != 3 || samples != 700 {
		t.Fatalf("%d samples in %d files", samples, files)
	}
	for _, c := range []struct{ since, until, episodes int }{{10, 20, 0}, {280, 320, 1}, {400, 401, 1}, {595, 700, 0}} {
		cut := replay.Cut{Since: second(c.since), Until: second(c.until)}
		var want summaries
		_, err := replay.Part(record.NewReader(bytes.NewReader(s.plain.Bytes())), cut, &want)
		must(t, err)
		got, damaged := summarise(t, dir, cut)
		near := cmp.Comparer(func(a, b float64) bool { return a-b < 1e-4 && b-a < 1e-4 })
		if diff := cmp.Diff(want, got, near); diff != "" || damaged != nil {
			t.Fatalf("%+v: damaged %v\n%s", c, damaged, diff)
		}
		if got[0].Duration != cut.Until.Sub(cut.Since) || len(got[0].Episodes) != c.episodes || c.episodes > 0 && got[0].Episodes[0].Text != "last" {
			t.Errorf("%+v: %v with %+v", c, got[0].Duration, got[0].Episodes)
		}
	}
}

func TestRestartCarriesOnAndAReusedPIDIsAnotherJVM(t *testing.T) {
	dir := t.TempDir()
	for run, started := range []time.Time{second(-60), second(-60).Add(time.Millisecond), second(15)} {
		s := newTestStore(t, dir, 1<<20)
		if _, err := openStore(dir, 1<<20, nil); !errors.Is(err, ErrInUse) {
			t.Errorf("a second writer got %v", err)
		}
		s.add(&record.JVM{Meta: meta(record.TypeJVM, 10*run), StartTime: started})
		s.add(&record.Sample{Meta: meta(record.TypeSample, 10*run+1), Period: record.Period{Duration: time.Second}})
		must(t, s.close())
	}
	if got, _ := summarise(t, dir, replay.Cut{}); len(got) != 2 || got[0].Duration != 2*time.Second || got[1].Duration != time.Second {
		t.Errorf("got %+v", got)
	}
}

func TestTimeWithNoWriterIsAGap(t *testing.T) {
	dir := t.TempDir()
	for _, start := range []int{0, 2, 30, 60} {
		s := newTestStore(t, dir, 1<<20)
		s.add(&record.JVM{Meta: meta(record.TypeJVM, start)})
		s.add(&record.Sample{Meta: meta(record.TypeSample, start+1), Period: record.Period{Duration: time.Second}})
		must(t, s.close())
	}
	h, err := Read(dir)
	must(t, err)
	jvms, err := h.JVMs(replay.Cut{})
	must(t, err)
	for _, c := range []struct{ since, until, seconds, first int }{{0, 99, 56, 3}, {10, 40, 29, 10}, {30, 99, 29, 31}} {
		total, first := jvms[0].Unrecorded(replay.Cut{Since: second(c.since), Until: second(c.until)})
		if total != time.Duration(c.seconds)*time.Second || !first.Equal(second(c.first)) {
			t.Errorf("%+v: got %v from %v", c, total, first)
		}
	}
}

func TestLongIntervalIsNoGap(t *testing.T) {
	for _, interval := range []int{60, 120, 600} {
		dir := t.TempDir()
		s := newTestStore(t, dir, 1<<20)
		s.add(&record.JVM{Meta: meta(record.TypeJVM, 0)})
		for at := interval; at <= 1200; at += interval {
			s.add(&record.Sample{Meta: meta(record.TypeSample, at), Period: record.Period{Duration: time.Duration(interval) * time.Second}})
		}
		must(t, s.close())
		h, err := Read(dir)
		must(t, err)
		jvms, err := h.JVMs(replay.Cut{})
		must(t, err)
		if len(jvms) != 1 || jvms[0].Gaps != nil {
			t.Errorf("with a sample every %d s: %d JVMs, and the gaps %v", interval, len(jvms), jvms[0].Gaps)
		}
	}
}

func TestLimitIsKeptAtTheNoisyJVMsCost(t *testing.T) {
	const limit = 128 << 10
	dir := t.TempDir()
	foreign := []string{"notes.txt", "incident.jsonl.gz", "jvmsight-old.jsonl.gz"}
	for _, name := range foreign {
		must(t, os.WriteFile(filepath.Join(dir, name), make([]byte, limit), 0o644))
	}
	s := newTestStore(t, dir, limit)
	quiet, noisy := s.jvm(7), s.jvm(8)
	for at := range 60 {
		quiet.Sample()
		noisy.Sample(func(s *record.Sample) { s.Threads[0].Name = noise(at) })
		must(t, s.Flush())
		var used int64
		for _, path := range paths(t, dir) {
			info, err := os.Stat(path)
			must(t, err)
			used += onDisk(info.Size())
			if info.Mode() != 0o600 || used > limit {
				t.Fatalf("%s has mode %v, and makes %d bytes", path, info.Mode(), used)
			}
		}
	}
	got, _ := summarise(t, dir, replay.Cut{})
	if got[0].Duration != time.Minute || got[1].Duration > 30*time.Second || !got[1].Time.Equal(second(60)) || s.notices != nil {
		t.Errorf("kept %v of the quiet JVM, and %v up to %v of the noisy one: %q", got[0].Duration, got[1].Duration, got[1].Time, s.notices)
	}
	must(t, s.close())
	must(t, newTestStore(t, dir, MinSize).close())
	if left, err := os.ReadDir(dir); err != nil || len(left)-len(paths(t, dir)) != len(foreign) || len(paths(t, dir)) > MinSize/block {
		t.Errorf("under a lower limit %v are left: %v", left, err)
	}
}

// noise does not compress.
func noise(seed int) string {
	text := make([]byte, 8<<10)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	for i := range text {
		text[i] = byte('a' + random.IntN(26))
	}
	return string(text)
}

func TestOldestGoesUnlessAJVMHoldsTooMuch(t *testing.T) {
	s, old, late := newSpace(), file{second(0), 1}, file{second(5), 2}
	s.resize(old, block)
	s.resize(late, 4*block)
	for _, c := range []struct {
		limit int64
		now   time.Time
		want  file
	}{{64 * block, second(9), old}, {16 * block, second(9), late}, {16 * block, second(9).Add(stale), old}} {
		if got := s.next(c.limit, file{c.now, 3}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

// A limit on the size of files cuts a write short, as a full disk does.
func TestFailedWriteLeavesTheRestReadable(t *testing.T) {
	dir := t.TempDir()
	s := newTestStore(t, dir, 1<<20)
	j := s.jvm(7)
	j.Sample()
	must(t, s.Flush())
	var was syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &was))
	signal.Ignore(syscall.SIGXFSZ)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: block, Max: was.Max}))
	for at := range 3 {
		j.Sample(func(s *record.Sample) { s.Threads[0].Name = noise(at) })
		s.writeAll()
	}
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &was))
	j.Sample()
	must(t, s.close())
	if samples := strings.Count(zcat(t, dir), `{"type":"sample"`); samples != 2 || len(s.notices) != 2 || !strings.Contains(s.notices[0], "being lost") {
		t.Errorf("%d samples, and the notices %q", samples, s.notices)
	}
}

func TestDeletedAndDamagedFiles(t *testing.T) {
	dir := t.TempDir()
	s := newTestStore(t, dir, 1<<20)
	j := s.jvm(7)
	must(t, os.Remove(paths(t, dir)[0]))
	for range 4 {
		j.Sample()
		must(t, s.Flush())
	}
	path := paths(t, dir)[0]
	must(t, os.Truncate(path, s.jvms[7].segment.body))
	must(t, os.WriteFile(filepath.Join(dir, file{second(9), 8}.name()), []byte("no recording"), 0o600))
	if got, damaged := summarise(t, dir, replay.Cut{}); len(got) != 1 || got[0].Duration != 3*time.Second || len(damaged) != 2 {
		t.Errorf("got %+v, and the damaged files %q", got, damaged)
	}
}

func TestStalledDiskHoldsNobodyUp(t *testing.T) {
	notices := 0
	w := &Writer{notice: func(string) { notices++ }, queue: make(chan record.Record, maxQueued)}
	for range 2 * maxQueued {
		must(t, w.Write(&record.Pause{}))
	}
	queued := len(w.queue)
	must(t, w.Write(&record.Exit{}))
	if notices != 1 || len(w.queue) != queued+1 {
		t.Errorf("%d notices, and an exit made %d records %d", notices, queued, len(w.queue))
	}
}

func TestFileIsWholeGzipAfterEveryWrite(t *testing.T) {
	var c compressor
	handle, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must(t, err)
	defer handle.Close()
	rapid.Check(t, func(t *rapid.T) {
		must(t, handle.Truncate(0))
		s, want := newSegment(file{}), ""
		s.handle = handle
		for range rapid.IntRange(1, 3).Draw(t, "writes") {
			text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(0, 2000).Draw(t, "times"))
			want += text
			s.pending.WriteString(text)
			s.index.JVM = &record.JVM{Name: strings.Repeat("n", rapid.IntRange(0, maxIndex+100).Draw(t, "name"))}
			u, err := s.prepare(&c)
			must(t, err)
			must(t, s.write(u))
			content, err := os.ReadFile(handle.Name())
			must(t, err)
			unzipped, err := gzip.NewReader(bytes.NewReader(content))
			must(t, err)
			got, err := io.ReadAll(unzipped)
			must(t, err)
			x := indexOf(readTail(handle, int64(len(content))))
			if string(got) != want || len(s.index.JVM.Name) < maxIndex-200 && x.JVM.Name != s.index.JVM.Name {
				t.Fatalf("%d bytes of %d, or a wrong index", len(got), len(want))
			}
		}
	})
}

func FuzzTail(f *testing.F) {
	f.Add(makeTail(1, 2, &index{JVM: &record.JVM{Name: "Shop"}}, 0))
	f.Fuzz(func(t *testing.T, content []byte) {
		tail := readTail(bytes.NewReader(content), int64(len(content)))
		if x := indexOf(tail); !bytes.HasSuffix(content, tail) || x != nil && x.JVM == nil {
			t.Errorf("the tail %q has the index %+v", tail, x)
		}
	})
}
