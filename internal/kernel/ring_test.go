package kernel

import (
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// within fails the test if f does not return: the faults that it guards against never end.
func within(t *testing.T, what string, f func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatalf("%s does not return", what)
	}
}

// produce reserves a candidate event in a ring, and then submits or discards it.
func produce(t *testing.T, m *ebpf.Map, pid int64, finish asm.BuiltinFunc) {
	t.Helper()
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.RawTracepoint, License: "MIT", Instructions: asm.Instructions{
		asm.LoadMapPtr(asm.R1, m.FD()),
		asm.Mov.Imm(asm.R2, 24),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnRingbufReserve.Call(),
		asm.JEq.Imm(asm.R0, 0, "exit"),
		asm.StoreImm(asm.R0, 0, int64(BPFEventKindEVENT_CANDIDATE), asm.Word),
		asm.LoadImm(asm.R1, pid, asm.DWord),
		asm.StoreMem(asm.R0, 16, asm.R1, asm.DWord),
		asm.Mov.Reg(asm.R1, asm.R0),
		asm.Mov.Imm(asm.R2, unix.BPF_RB_FORCE_WAKEUP),
		finish.Call(),
		asm.Mov.Imm(asm.R0, 0).WithSymbol("exit"),
		asm.Return(),
	}})
	must(t, err)
	defer program.Close() //nolint:errcheck // Only run.
	_, err = program.Run(&ebpf.RunOptions{})
	must(t, err)
}

func TestDrainSkipsDiscardedRecords(t *testing.T) {
	k := load(t, Options{})
	submit, discard := asm.FnRingbufSubmit, asm.FnRingbufDiscard
	for _, round := range [][]asm.BuiltinFunc{{discard}, {submit}, {submit, discard, submit}, {submit, discard}, {}, {discard, submit}} {
		var want []int
		for pid, finish := range round {
			produce(t, k.loader.loaded.Maps[BPFMapEvents], int64(pid), finish)
			if finish == submit {
				want = append(want, pid)
			}
		}
		within(t, "DrainEvents", func() {
			found, err := k.DrainEvents()
			if err != nil || !slices.Equal(found.PIDs, want) || k.events.AvailableBytes() != 0 {
				t.Errorf("after %v: %v, %v, and %d bytes are left; want %v", round, found.PIDs, err, k.events.AvailableBytes(), want)
			}
		})
	}
}

func TestASecondRingWakesItsOwnReader(t *testing.T) {
	k := load(t, Options{})
	m, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.RingBuf, MaxEntries: 64 << 10})
	must(t, err)
	defer m.Close() //nolint:errcheck // Only read.
	wakeups := make(chan struct{}, 1)
	r, err := openRing(m, wakeups)
	must(t, err)
	defer r.Close() //nolint:errcheck // Only read.
	<-wakeups       // The first comes at once.

	produce(t, m, 7, asm.FnRingbufSubmit)
	within(t, "the wait for a wake-up", func() { <-wakeups })
	var pids []byte
	must(t, r.drain(func(record []byte) { pids = append(pids, record[16]) }))
	if !slices.Equal(pids, []byte{7}) || k.events.AvailableBytes() != 0 {
		t.Errorf("the ring gave %v, and the other has %d bytes", pids, k.events.AvailableBytes())
	}
}
