package hotspot

import (
	"bytes"
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/kernel"
	"jvmsight/internal/remote"
)

// Where the forged memory of these tests keeps things.
const (
	testHead     = 8
	testList     = 16
	testElements = 64
	testThreads  = 1 << 16
	testVtable   = 0xc1a55
	threadSize   = 64
)

func newTestList(linked bool) *threadList {
	l := &threadList{head: testHead, length: 4, elements: 16, osThread: 8, tid: 0, known: map[uint32]*javaThread{}, vtables: map[uint64]bool{}}
	l.inLibrary = func(addr uint64) bool { return addr == testVtable }
	if linked {
		l.next = 16
	}
	return l
}

func threadAt(i int) uint64 { return testThreads + threadSize*uint64(i) }

// forgeThreads lays out both kinds of list. Thread i has tid 100+i; the last is the newest.
func forgeThreads(count int, linked bool) []byte {
	mem := make([]byte, threadAt(count))
	put := func(at, v uint64) { binary.LittleEndian.PutUint64(mem[at:], v) }
	put(testHead, testList)
	put(testList+4, uint64(count))
	put(testList+16, testElements)
	for i := range count {
		put(testElements+8*uint64(i), threadAt(i))
		put(threadAt(i), testVtable)
		put(threadAt(i)+8, threadAt(i)+32)
		put(threadAt(i)+32, uint64(100+i))
		if i > 0 {
			put(threadAt(i)+16, threadAt(i-1))
		}
	}
	if linked {
		put(testHead, threadAt(count-1))
	}
	return mem
}

func TestThreadListFindsThreadsAsTheyAreAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		linked, count := rapid.Bool().Draw(t, "linked"), 0
		l := newTestList(linked)
		for _, more := range rapid.SliceOfN(rapid.IntRange(1, 50), 1, 5).Draw(t, "additions") {
			count += more
			l.refresh(remote.New(bytes.NewReader(forgeThreads(count, linked))))
			if len(l.known) != count {
				t.Fatalf("knows %d of %d threads", len(l.known), count)
			}
			for i := range count {
				if got := l.known[uint32(100+i)].address; got != threadAt(i) {
					t.Fatalf("thread %d is at %#x, want %#x", i, got, threadAt(i))
				}
			}
		}
	})
}

type countingReader struct {
	*bytes.Reader
	reads int
}

func (c *countingReader) ReadAt(p []byte, at int64) (int, error) {
	c.reads++
	return c.Reader.ReadAt(p, at)
}

func TestThreadListStopsAtACycle(t *testing.T) {
	mem := forgeThreads(3, true)
	binary.LittleEndian.PutUint64(mem[threadAt(0)+16:], threadAt(2))
	l, counted := newTestList(true), &countingReader{Reader: bytes.NewReader(mem)}
	if l.refresh(remote.New(counted)); len(l.known) != 3 || counted.reads > 20 {
		t.Errorf("found %d threads in %d reads, want 3 in at most 20", len(l.known), counted.reads)
	}
}

func TestThreadIsFoundThroughItsDescriptor(t *testing.T) {
	const descriptor = 4096
	mem := forgeThreads(3, true)
	const frame = testThreads + 40 // on a stack, beside a pointer to the OSThread
	binary.LittleEndian.PutUint64(mem[frame+8:], threadAt(2)+32)
	for i, word := range []uint64{7, 1 << 40, frame, threadAt(0), threadAt(2)} {
		binary.LittleEndian.PutUint64(mem[descriptor+8*i:], word)
	}
	for tid, want := range map[uint32]uint64{102: threadAt(2), 101: 0} {
		if got := newTestList(true).byDescriptor(remote.New(bytes.NewReader(mem)), &kernel.BPFThread{TidAddress: descriptor, LocalTid: tid}); got != want {
			t.Errorf("tid %d: got %#x, want %#x", tid, got, want)
		}
	}
}

func FuzzThreadList(f *testing.F) {
	// The gap before the threads is left out of the input, to keep it small.
	for _, linked := range []bool{false, true} {
		mem := forgeThreads(3, linked)
		f.Add(mem[:128], mem[testThreads:], linked)
	}
	f.Fuzz(func(t *testing.T, heads, threads []byte, linked bool) {
		mem := append(make([]byte, testThreads), threads...)
		copy(mem[:testThreads], heads)
		l, counted := newTestList(linked), &countingReader{Reader: bytes.NewReader(mem)}
		l.refresh(remote.New(counted))
		if len(l.known) > kernel.MaxThreads || counted.reads > 4*kernel.MaxThreads+4 {
			t.Errorf("%d threads in %d reads", len(l.known), counted.reads)
		}
	})
}
