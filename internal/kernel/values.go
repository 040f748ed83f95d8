package kernel

import (
	"bytes"
	"io"
	"time"
	"unsafe"

	"jvmsight/internal/javatext"
)

const (
	maxComm = 15   // how many bytes of a thread's name the kernel keeps
	maxText = 1024 // and we of a class's or method's name
)

// Thread is a thread's totals since it started. Start and Exit are on the clock of Now.
type Thread struct {
	Key           uint64 // unlike a tid, never used again
	TID, LocalTID uint32 // in our PID namespace, and in its own
	Comm          string
	CommCut       bool          // Comm may be only the start of its name
	Start, Exit   time.Duration // Exit is 0 while it lives
	// System is the part of CPU that was spent in the kernel, and Wait the time on a run queue.
	CPU, System, Wait time.Duration
	Descriptor        uint64 // an address in the C library's descriptor of the thread
	RetiredBytes      int64  // allocated by the Java threads that it has been
	Retirements       uint32
}

func (t *BPFThread) decode(key uint64) Thread {
	comm, _, _ := bytes.Cut((*[maxComm + 1]byte)(unsafe.Pointer(&t.Comm))[:], []byte{0})
	// The ticks are samples. /proc too scales them to the exact CPU time.
	systemShare := float64(t.SystemTicks) / float64(max(1, t.SystemTicks+t.UserTicks))
	return Thread{
		Key: key, TID: t.Tid, LocalTID: t.LocalTid, Comm: javatext.Modified(comm), CommCut: len(comm) >= maxComm,
		Start: time.Duration(t.StartTime), Exit: time.Duration(t.ExitTime),
		CPU: time.Duration(t.Cpu), System: time.Duration(float64(t.Cpu) * systemShare), Wait: time.Duration(t.Wait),
		Descriptor: t.Descriptor, RetiredBytes: int64(t.RetiredBytes), Retirements: t.Retirements,
	}
}

// PauseTotals sums the pauses that the probes have seen.
type PauseTotals struct {
	Count, GCCount                  int64
	Total, Sync, Throttled, GCTotal time.Duration
}

func (t *BPFPauseTotals) decode() PauseTotals {
	return PauseTotals{
		Count: int64(t.Count), GCCount: int64(t.GcCount), GCTotal: time.Duration(t.GcDuration),
		Total: time.Duration(t.Duration), Sync: time.Duration(t.Sync), Throttled: time.Duration(t.Throttled),
	}
}

// Pause is a pause that is over. Sync is 0 if unknown, and Totals include this pause.
type Pause struct {
	ID                                     uint64
	Begin, End, Sync, CPU, Wait, Throttled time.Duration
	// WriteWait and FaultWait are the wall time for which it was blocked on a write, and on page faults.
	WriteWait, FaultWait time.Duration
	// Collected says that a collection ended in it, and Inherited that it began before the attach.
	Collected, Inherited bool
	Totals               PauseTotals
}

// Event is one record of the ring buffer, valid until the next Take.
type Event struct{ words []uint64 }

// As returns the event as the generated type of its kind.
func As[T any](e Event) *T {
	var zero T
	_ = e.words[unsafe.Sizeof(zero)/8-1]
	return (*T)(unsafe.Pointer(&e.words[0]))
}

// Kind says which type As gives.
func (e Event) Kind() BPFEventKind { return BPFEventKind(As[BPFEvent](e).Kind) }

// Time is on the clock of Now.
func (e Event) Time() time.Duration { return time.Duration(As[BPFEvent](e).Time) }

// Exiting reports whether the event says that the JVM is about to exit.
func (e Event) Exiting() bool { return e.Kind() == BPFEventKindEVENT_EXITING }

// Pause returns the pause, if the event is the end of one.
func (e Event) Pause() (Pause, bool) {
	if e.Kind() != BPFEventKindEVENT_PAUSE {
		return Pause{}, false
	}
	event := As[BPFPauseEvent](e)
	p := &event.Pause
	return Pause{
		ID: p.Id, Begin: time.Duration(p.Begin), End: e.Time(), Sync: time.Duration(p.Sync),
		CPU: time.Duration(p.Cpu), Wait: time.Duration(p.Wait), Throttled: time.Duration(p.Throttled),
		WriteWait: time.Duration(p.WriteWait), FaultWait: time.Duration(p.FaultWait),
		Collected: p.Collected != 0, Inherited: p.Inherited != 0, Totals: event.Totals.decode(),
	}, true
}

// Rename returns a thread as it was when it named itself, if that is the event.
func (e Event) Rename() (t Thread, name string, ok bool) {
	if e.Kind() != BPFEventKindEVENT_NAME {
		return Thread{}, "", false
	}
	event := As[BPFNameEvent](e)
	return event.Thread.decode(event.Key), event.Name.Read(nil), true
}

// Read returns the text. What BPF could not copy, because it was long or its page
// was not resident, is read from mem. If that fails, the result is what BPF copied.
func (t *BPFText) Read(mem io.ReaderAt) string {
	if t.Copied < t.Length {
		whole := make([]byte, min(t.Length, maxText))
		if _, err := mem.ReadAt(whole, int64(t.Address)); err == nil {
			return javatext.Modified(whole)
		}
	}
	return javatext.Modified(t.Bytes[:min(int(t.Copied), len(t.Bytes))])
}
