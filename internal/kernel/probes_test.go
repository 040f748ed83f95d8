package kernel

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"jvmsight/internal/elffile"
)

// library is a file of code in the test's own process. It has a function that does nothing every 16 bytes.
type library struct {
	file *os.File
	code []byte
}

func mapLibrary(t *testing.T) library {
	t.Helper()
	function := make([]byte, 16)
	copy(function, map[string]string{"amd64": "\x90\xc3", "arm64": "\x1f\x20\x03\xd5\xc0\x03\x5f\xd6"}[runtime.GOARCH]) // nop; ret
	path := filepath.Join(t.TempDir(), "lib.so")
	must(t, os.WriteFile(path, bytes.Repeat(function, 256), 0o755))
	file, err := os.Open(path)
	must(t, err)
	code, err := unix.Mmap(int(file.Fd()), 0, 4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	must(t, err)
	t.Cleanup(func() {
		must(t, unix.Munmap(code))
		file.Close()
	})
	return library{file, code}
}

// offsetOf is never 0, which cilium/ebpf takes for no offset.
func offsetOf(n int) uint64 { return uint64(16 * (n + 1)) }

func (l library) call(n int) {
	// A func value points to the address of its code.
	entry := new(&l.code[offsetOf(n)])
	(*(*func())(unsafe.Pointer(&entry)))()
}

// group has a site of each kind, in functions 0, 1 and so on.
func (l library) group(name string, program Program, kinds ...BPFSiteKind) ProbeGroup {
	g := ProbeGroup{Name: name, Program: program, File: l.file, Bias: uint64(uintptr(unsafe.Pointer(&l.code[0])))}
	for n, kind := range kinds {
		g.Sites = append(g.Sites, Site{Kind: kind, Addr: offsetOf(n), Offset: offsetOf(n)})
	}
	return g
}

// counted is a group whose hits do nothing between pauses.
func (l library) counted() ProbeGroup {
	return l.group("counted", HotSpotProbes, BPFSiteKindSITE_OPERATION)
}

var counted = []string{"counted"}

func ownMemory(t *testing.T) io.ReaderAt {
	t.Helper()
	mem, err := os.Open("/proc/self/mem")
	must(t, err)
	t.Cleanup(func() { mem.Close() })
	return mem
}

// watchSelf may be called several times. The latest watch that is open gets the hits.
func watchSelf(t *testing.T, k *Kernel, mem io.ReaderAt, shared bool, groups ...ProbeGroup) *Watch {
	t.Helper()
	w, _, err := k.Watch(os.Getpid())
	must(t, err)
	must(t, w.SetProbes(groups, mem, shared))
	return w
}

func expectHits(t *testing.T, w *Watch, name string, want uint64) {
	t.Helper()
	if got := w.Hits(name); got != want {
		t.Errorf("%s has %d hits, want %d", name, got, want)
	}
}

var threadName = []byte("named by a probe\x00")

func TestTwoLibrariesOfOneProcess(t *testing.T) {
	k, first, second := load(t, Options{}), mapLibrary(t), mapLibrary(t)
	names := first.group("names", HotSpotProbes, BPFSiteKindSITE_THREAD_NAME)
	names.Sites[0].Operands = []elffile.Operand{{Kind: elffile.Constant, Size: 8, Value: int64(uintptr(unsafe.Pointer(&threadName[0])))}}
	pauses := second.group("pauses", OMRProbes, BPFSiteKindSITE_OMR_ACQUIRE, BPFSiteKindSITE_OMR_RELEASE)
	w := watchSelf(t, k, ownMemory(t), false, names, pauses)
	defer w.Close()
	first.call(0)
	must(t, w.Enable([]string{"names", "pauses"}))

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := Now()
	second.call(0)
	first.call(0)
	if w.CurrentPause().Begin == 0 {
		t.Error("no pause is in progress")
	}
	second.call(1)
	after := Now()
	must(t, w.Enable([]string{"pauses"}))
	first.call(0)
	expectHits(t, w, "names", 1)
	expectHits(t, w, "pauses", 2)
	if w.Enabled("names") || !w.Enabled("pauses") || (*Watch)(nil).Enabled("pauses") {
		t.Error("only the pauses should be enabled, and only in w")
	}

	_, err := k.DrainEvents()
	must(t, err)
	var batch Batch
	w.Take(&batch)
	events := slices.Collect(batch.Events())
	if len(events) != 2 {
		t.Fatalf("%d events, want 2", len(events))
	}
	if thread, name, _ := events[0].Rename(); name != "named by a probe" || int(thread.TID) != unix.Gettid() {
		t.Errorf("thread %+v was named %q", thread, name)
	}
	if p, _ := events[1].Pause(); p.Begin < before || p.End > after || p.Totals.Total != p.End-p.Begin || p.Totals != w.Counters(after).Pauses {
		t.Errorf("the pause between %v and %v is %+v", before, after, p)
	}
}

func TestConcurrentHitsAreAllCounted(t *testing.T) {
	lib := mapLibrary(t)
	w := watchSelf(t, load(t, Options{}), ownMemory(t), false, lib.counted())
	defer w.Close()
	must(t, w.Enable(counted))
	const threads, calls = 4, 100_000
	var wg sync.WaitGroup
	for range threads {
		wg.Go(func() {
			for range calls {
				lib.call(0)
			}
		})
	}
	wg.Wait()
	expectHits(t, w, "counted", threads*calls)
}

// stuckMemory says when it is read, and answers once it is resumed.
type stuckMemory struct{ entered, resume chan struct{} }

func (m stuckMemory) ReadAt([]byte, int64) (int, error) {
	close(m.entered)
	<-m.resume
	return 0, io.EOF
}

func TestAStuckJVMBlocksNoOtherOfItsBuild(t *testing.T) {
	k, lib, mem := load(t, Options{}), mapLibrary(t), stuckMemory{make(chan struct{}), make(chan struct{})}
	first := watchSelf(t, k, ownMemory(t), true, lib.counted())
	stuck := watchSelf(t, k, mem, true, lib.counted())
	last := watchSelf(t, k, ownMemory(t), true, lib.counted())
	must(t, first.Enable(counted))
	done := make(chan error)
	go func() { done <- stuck.Enable(counted) }()
	<-mem.entered

	within(t, "the others' attaching and detaching", func() {
		if err := last.Enable(counted); err != nil {
			t.Error(err)
		}
		lib.call(0)
		expectHits(t, last, "counted", 1)
		last.Close()
		first.Close()
	})
	close(mem.resume)
	must(t, <-done)
	lib.call(0)
	expectHits(t, stuck, "counted", 1)
	stuck.Close()
	expectNothingLeft(t, k)
}

func expectNothingLeft(t *testing.T, k *Kernel) {
	t.Helper()
	r := &k.probes
	key, err := k.loader.loaded.Maps[BPFMapSites].NextKeyBytes(nil)
	if key != nil || err != nil || len(r.tableUsers)+len(r.files)+len(r.links) != 0 {
		t.Errorf("left over: site %v (%v), tables %v, files %v, links %v", key, err, r.tableUsers, r.files, r.links)
	}
}

func TestSharedProbesAreDetachedForOneJVMsSake(t *testing.T) {
	k, lib := load(t, Options{}), mapLibrary(t)
	stormy := watchSelf(t, k, ownMemory(t), true, lib.counted())
	calm := watchSelf(t, k, ownMemory(t), true, lib.counted())
	must(t, stormy.Enable(counted))
	must(t, calm.Enable(counted))
	if len(k.probes.links) != 1 || len(k.probes.tableUsers) != 1 || !calm.Intact() {
		t.Errorf("two JVMs have %d sets of probes and %d tables", len(k.probes.links), len(k.probes.tableUsers))
	}
	must(t, stormy.Enable(nil))
	lib.call(0)
	expectHits(t, calm, "counted", 0)
	if calm.Intact() {
		t.Error("the other JVM is not told")
	}
	must(t, calm.Enable(counted))
	stormy.Close()
	lib.call(0)
	expectHits(t, calm, "counted", 1)
	if !calm.Intact() || calm.groups[0].set.shared {
		t.Error("the other JVM has no probes of its own")
	}
	calm.Close()
	expectNothingLeft(t, k)
}

func TestTooManyGroupsOrLibrariesAreRefused(t *testing.T) {
	k, lib := load(t, Options{}), mapLibrary(t)
	for _, c := range []struct {
		groups, libraries int
		fits              bool
	}{{16, 4, true}, {17, 1, false}, {5, 5, false}} {
		var groups []ProbeGroup
		for i := range c.groups {
			g := lib.group(strconv.Itoa(i), HotSpotProbes, BPFSiteKindSITE_OPERATION)
			g.Bias += uint64(i % c.libraries)
			groups = append(groups, g)
		}
		w, _, err := k.Watch(os.Getpid())
		must(t, err)
		err = w.SetProbes(groups, nil, true)
		if (err == nil) != c.fits {
			t.Errorf("%+v: %v", c, err)
		}
		w.Close()
	}
	expectNothingLeft(t, k)
}
