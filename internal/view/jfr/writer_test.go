package jfr

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

const (
	pid = 4242
	ms  = time.Millisecond
)

var origin = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func meta(t record.Type, at time.Duration) record.Meta {
	return record.Meta{Type: t, Time: origin.Add(at), PID: pid}
}

func jvmRecord(pid int) *record.JVM {
	return &record.JVM{Meta: record.Meta{Type: record.TypeJVM, Time: origin, PID: pid}, Name: "shop.jar", Runtime: "hotspot"}
}

func classLoad(name string) *record.Class {
	return &record.Class{Meta: meta(record.TypeClassLoad, time.Second), Name: name, Loader: "app.Loader"}
}

// memoryFile is a File on a disk with room for so many bytes, if that is not 0.
type memoryFile struct {
	mu     sync.Mutex
	data   []byte
	room   int
	closed bool
}

func (f *memoryFile) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if n := f.room - len(f.data); f.room > 0 && n < len(p) {
		f.data = append(f.data, p[:n]...)
		return n, syscall.ENOSPC
	}
	f.data = append(f.data, p...)
	return len(p), nil
}

func (f *memoryFile) Truncate(size int64) error { f.data = f.data[:size]; return nil }
func (f *memoryFile) Close() error              { f.closed = true; return nil }

func (f *memoryFile) chunks(t failer) []parsedChunk {
	f.mu.Lock()
	defer f.mu.Unlock()
	return parse(t, bytes.Clone(f.data))
}

func write(t failer, w *Writer, records ...record.Record) {
	t.Helper()
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatalf("%v", err)
		}
	}
}

func begin(t failer) (*Writer, *memoryFile) {
	f := &memoryFile{}
	w := NewWriter(func(*record.JVM) (File, error) { return f, nil })
	write(t, w, &record.Header{Host: "web1", CPUs: 8}, jvmRecord(pid))
	return w, f
}

func finish(t failer, w *Writer, f *memoryFile) []parsedChunk {
	if err := w.Close(); err != nil || !f.closed {
		t.Fatalf("closed = %v, %v", f.closed, err)
	}
	return f.chunks(t)
}

func convert(t failer, records ...record.Record) []parsedChunk {
	w, f := begin(t)
	write(t, w, records...)
	return finish(t, w, f)
}

func TestChunksAreWrittenByAgeWithoutAnotherCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, f := begin(t)
		if n := len(f.chunks(t)); n != 1 {
			t.Fatalf("%d chunks at the start, want 1", n)
		}
		for round := 1; round <= 3; round++ {
			write(t, w, classLoad("a.A"), classLoad("a.B"))
			time.Sleep(maxChunkAge)
			synctest.Wait()
			if chunks := f.chunks(t); len(chunks) != 1+round || len(eventsOf(chunks, "jdk.ClassLoad")) != 2*round {
				t.Fatalf("round %d: %d chunks", round, len(chunks))
			}
		}
		time.Sleep(time.Hour)
		if n := len(finish(t, w, f)); n != 4 {
			t.Errorf("%d chunks after an idle hour, want 4", n)
		}
	})
}

func TestChunksAreBoundedAndIDsStable(t *testing.T) {
	const classes = 12000
	w, f := begin(t)
	for i := range 2 * classes {
		c := classLoad(fmt.Sprintf("p%d.C%0100d", i%10, i%classes))
		c.Module, c.Thread = "shop", &record.ThreadRef{TID: 1 + i%5}
		write(t, w, c)
	}
	chunks := finish(t, w, f)
	for i, c := range chunks {
		if c.size > maxChunkSize*5/4 || i > 0 && c.start != chunks[i-1].start+chunks[i-1].duration {
			t.Errorf("chunk %d: %d bytes from %d", i, c.size, c.start)
		}
		if len(eventsOf(chunks[i:i+1], "jdk.JVMInformation")) != 1 || eventsOf(chunks[i:i+1], "jvmsight.Header")[0]["host"] != "web1" {
			t.Errorf("chunk %d does not say whose it is", i)
		}
	}
	loads := eventsOf(chunks, "jdk.ClassLoad")
	if len(chunks) < 4 || len(loads) != 2*classes {
		t.Fatalf("%d loads in %d chunks", len(loads), len(chunks))
	}
	distinct := map[any]bool{}
	for i, first := range loads[:classes] {
		distinct[first.at("loadedClass", "@id")] = true
		for _, path := range [][]string{
			{"loadedClass", "@id"}, {"loadedClass", "package", "@id"}, {"loadedClass", "package", "module", "@id"},
			{"definingClassLoader", "@id"}, {"eventThread", "@id"},
		} {
			if a, b := first.at(path...), loads[classes+i].at(path...); a != b || a == nil {
				t.Fatalf("%v of load %d was %v, then %v", path, i, a, b)
			}
		}
	}
	if len(distinct) != classes {
		t.Errorf("%d ids for %d classes", len(distinct), classes)
	}
}

func TestEachJVMHasAFile(t *testing.T) {
	var files []*memoryFile
	w := NewWriter(func(*record.JVM) (File, error) {
		files = append(files, &memoryFile{})
		return files[len(files)-1], nil
	})
	write(t, w, &record.Header{Host: "web1"}, jvmRecord(pid), jvmRecord(7), jvmRecord(pid), classLoad("A"),
		&record.Summary{Meta: meta(record.TypeSummary, time.Second)}, &record.Exit{Meta: meta(record.TypeExit, time.Second)})
	if len(files) != 2 || !files[0].closed || files[1].closed {
		t.Fatalf("%d files; only the first should be closed", len(files))
	}
	write(t, w, jvmRecord(pid), classLoad("B"), classLoad("C")) // another JVM with the first one's pid
	for i, want := range []struct{ pid, loads int }{{pid, 1}, {7, 0}, {pid, 2}} {
		chunks := finish(t, w, files[i])
		expect(t, eventsOf(chunks, "jdk.JVMInformation")[0], object{"pid": want.pid, "javaArguments": "shop.jar", "jvmArguments": nil})
		expect(t, eventsOf(chunks, "jvmsight.Header")[0], object{"host": "web1"})
		if n := len(eventsOf(chunks, "jdk.ClassLoad")); n != want.loads {
			t.Errorf("file %d has %d loads, want %d", i, n, want.loads)
		}
	}
}

func TestFullDiskLeavesAWholeFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, f := begin(t)
		f.room = len(f.data) + 100
		write(t, w, classLoad("A"))
		time.Sleep(maxChunkAge)
		synctest.Wait()
		for _, err := range []error{w.Flush(), w.Write(classLoad("B")), w.Close()} {
			if !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("got %v, want ENOSPC", err)
			}
		}
		if n := len(f.chunks(t)); n != 1 || !f.closed {
			t.Errorf("%d chunks, closed = %v", n, f.closed)
		}
	})
}

func TestRefusedFileEndsTheRecording(t *testing.T) {
	w := NewWriter(func(*record.JVM) (File, error) { return nil, syscall.EEXIST })
	if err := w.Write(jvmRecord(pid)); !errors.Is(err, syscall.EEXIST) {
		t.Errorf("got %v", err)
	}
}

func TestPropertyEncodingRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Int64().Draw(t, "v")
		padding := rapid.OneOf(rapid.IntRange(110, 130), rapid.IntRange(16360, 16390)).Draw(t, "padding")
		c := &cursor{buffer{}.sized(append(buffer{7}.long(v), make([]byte, padding)...))}
		if of, body := c.event(); of != "7" || int64(body.varint()) != v || len(body.rest) != padding || len(c.rest) > 0 {
			t.Fatalf("the event did not come back")
		}
	})
}

// Whatever the records say, the file is well formed and no event is lost.
func TestPropertyAnyStreamParses(t *testing.T) {
	text := rapid.OneOf(rapid.Just(""), rapid.StringMatching(`[a.\[]{1,4}`), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	span := rapid.Map(rapid.Int64Range(0, 1e9), func(n int64) time.Duration { return time.Duration(n) })
	thread := rapid.Custom(func(t *rapid.T) record.ThreadRef {
		return record.ThreadRef{TID: rapid.IntRange(1, 3).Draw(t, "tid"), Name: text.Draw(t, "name"), NameCut: rapid.Bool().Draw(t, "cut")}
	})
	kinds := rapid.SampledFrom([]record.GCKind{record.GCYoung, record.GCFull, record.GCCycle, record.GCCyclePause})
	rapid.Check(t, func(t *rapid.T) {
		var records []record.Record
		want := map[string]int{}
		add := func(event string, r record.Record) { records, want[event] = append(records, r), want[event]+1 }
		for range rapid.IntRange(0, 30).Draw(t, "count") {
			at, a, b, who := span.Draw(t, "at"), text.Draw(t, "a"), text.Draw(t, "b"), thread.Draw(t, "who")
			switch rapid.IntRange(0, 7).Draw(t, "type") {
			case 0:
				add("jvmsight.Pause", &record.Pause{Meta: meta(record.TypePause, at), Duration: at, Sync: rapid.Ptr(span, true).Draw(t, "sync"),
					Operation: "Z" + a, GC: true, LastThread: &record.LastThread{ThreadRef: who, Method: b}})
			case 1:
				add("jdk.ClassUnload", &record.Class{Meta: meta(record.TypeClassUnload, at), Name: "p." + a, Loader: b, Module: a})
			case 2:
				add("jdk.Compilation", &record.Compile{Meta: meta(record.TypeCompile, at), Method: a, Compiler: b, Thread: &who})
			case 3:
				add("jdk.ThreadStart", &record.ThreadEvent{Meta: meta(record.TypeThreadStart, at), ThreadRef: who})
			case 4:
				add("jdk.ThreadEnd", &record.ThreadEvent{Meta: meta(record.TypeThreadExit, at), ThreadRef: who})
			case 5:
				add("jdk.CPULoad", sampleOf(at, record.Thread{ThreadRef: who, CPU: at}))
			case 6:
				add("jdk.ExecutionSample", profileOf(at, []*record.Frame{{Method: "m" + a, Descriptor: b, Kind: record.FrameC2}}))
			default:
				gc := &record.GC{Meta: meta(record.TypeGC, at), Collector: a, Kind: kinds.Draw(t, "kind"), Duration: rapid.Ptr(span, true).Draw(t, "d")}
				if gc.Kind == record.GCCyclePause {
					records = append(records, gc)
				} else {
					add("jdk.GarbageCollection", gc)
				}
			}
		}
		chunks := convert(t, records...)
		for event, n := range want {
			if got := len(eventsOf(chunks, event)); got != n {
				t.Fatalf("%d of %s, want %d", got, event, n)
			}
		}
	})
}
