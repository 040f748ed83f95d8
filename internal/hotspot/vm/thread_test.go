package vm_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
)

func TestJavaThreadsComeNewestFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := vmtest.NewThreads(rapid.Bool().Draw(t, "linked"))
		var want, got []uint32
		for i := range uint32(rapid.IntRange(0, 50).Draw(t, "threads")) {
			m.Start(100+i, "")
			want = slices.Insert(want, 0, 100+i)
		}
		r := reader(t, m.Image)
		for thread := range r.JavaThreads() {
			got = append(got, thread.TID(r))
		}
		if !slices.Equal(got, want) || r.Err() != nil {
			t.Errorf("%v, %v; want %v", got, r.Err(), want)
		}
	})
}

func TestThreadHasItsNameAndAllocation(t *testing.T) {
	m := vmtest.NewThreads(false)
	thread := m.Start(100, "café-worker")
	m.Allocate(thread, 1000, 24)
	r := reader(t, m.Image)
	name, klass := thread.Name(r, 5)
	if name != "café" || klass.Name(r) != "java.lang.Thread" || thread.Allocated(r) != 1024 || r.Err() != nil {
		t.Errorf("%q of %s allocated %d, %v", name, klass.Name(r), thread.Allocated(r), r.Err())
	}
	m.Set(uint64(thread.Object(r))+r.NameOffset(), uint64(thread.Object(r)))
	if name, _ := thread.Name(r, 5); r.Err() == nil {
		t.Errorf("a Thread was read as the String %q", name)
	}
}

func TestThreadIsFoundThroughItsDescriptor(t *testing.T) {
	m := vmtest.NewThreads(true)
	first, _, third := m.Start(100, ""), m.Start(101, ""), m.Start(102, "")
	r := reader(t, m.Image)
	// A frame on a stack, beside a pointer to the OSThread.
	frame := m.Words(0, r.Get(uint64(third.Thread), vm.ThreadOSThread))
	descriptor := m.Words(append([]uint64{7, 1 << 40, frame, uint64(first.Thread), uint64(third.Thread)}, make([]uint64, 0x600)...)...)
	for tid, want := range map[uint32]vm.Thread{102: third.Thread, 101: 0} {
		if got := r.JVM.Reader().ThreadByDescriptor(descriptor, tid); got != want {
			t.Errorf("tid %d: got %#x, want %#x", tid, got, want)
		}
	}
}

func FuzzJavaThreads(f *testing.F) {
	f.Add(uint16(0), []byte{}, true)
	f.Add(uint16(900), []byte{0xff, 0xff, 0xff}, false)
	f.Fuzz(func(t *testing.T, at uint16, with []byte, linked bool) {
		m := vmtest.NewThreads(linked)
		for tid := range uint32(3) {
			m.Start(100+tid, "worker")
		}
		end, counted := m.Words(0), &countingMemory{Image: m.Image}
		r := reader(t, m.Image).ReaderOf(counted)
		damage(m.Image, end, at, with)
		threads := slices.Collect(r.JavaThreads())
		if len(threads) > vm.MaxThreads || counted.reads > vm.MaxThreads+4 || len(with) == 0 && len(threads) != 3 {
			t.Fatalf("%d threads in %d reads", len(threads), counted.reads)
		}
		for _, thread := range threads[:min(len(threads), 3)] {
			if name, _ := thread.Name(r, 16); len(name) > 16 || len(with) == 0 && name != "worker" {
				t.Errorf("the name is %q", name)
			}
		}
	})
}
