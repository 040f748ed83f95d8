package kernel

import (
	"strings"
	"testing"
	"unsafe"
)

func TestDecodeThread(t *testing.T) {
	for comm, cut := range map[string]bool{"": false, "fourteen bytes": false, "fifteen letters": true} {
		entry := BPFThread{Cpu: 1000, UserTicks: 3, SystemTicks: 1}
		copy((*[16]byte)(unsafe.Pointer(&entry.Comm))[:], comm)
		if got, want := entry.decode(7), (Thread{Key: 7, Comm: comm, CommCut: cut, CPU: 1000, System: 250}); got != want {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
	if got := (&BPFThread{Cpu: 1000}).decode(7).System; got != 0 {
		t.Errorf("system time without a tick is %v", got)
	}
}

func TestTextIsCompletedFromMemory(t *testing.T) {
	text := BPFText{Address: 2, Length: 5, Copied: 2, Bytes: [256]byte{'w', 'h'}}
	for mem, want := range map[string]string{"..whole..": "whole", "": "wh"} {
		if got := text.Read(strings.NewReader(mem)); got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestAdoptPause(t *testing.T) {
	for name, c := range map[string]struct {
		before  BPFPause
		stillOn bool
		begin   uint64
	}{
		"goes on":                {BPFPause{}, true, 5},
		"ended meanwhile":        {BPFPause{}, false, 0},
		"BPF has seen one begin": {BPFPause{Id: 1, Begin: 9}, true, 9},
		"BPF has seen one end":   {BPFPause{Id: 1}, true, 0},
	} {
		w := &Watch{state: &BPFJvm{Pause: c.before}}
		w.AdoptPause(5, 6, 7, func() bool { return c.stillOn })
		if got := w.CurrentPause(); got.Begin != c.begin || (got.Inherited != 0) != (c.before.Id == 0) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestThrottlingInProgressCountsUpToTheReading(t *testing.T) {
	w := &Watch{state: &BPFJvm{ThrottledTotal: 10, ThrottledBefore: 10, ThrottledSince: 100}}
	if early, late := w.Counters(90).Throttled, w.Counters(130).Throttled; early != 10 || late != 40 {
		t.Errorf("%v before it began and %v in it, want 10ns and 40ns", early, late)
	}
}
