package stacks

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/record"
)

// parked is the recorded memory of a thread that sleeps under compiled and interpreted frames.
type parked struct {
	memory *damaged
	jvm    *vm.JVM
	thread vm.JavaThread
	frames []Frame
	// words are the addresses of those of the stack and of the code cache that the unwinder can reach.
	words []uint64
}

// damaged is memory with some of its words replaced.
type damaged struct {
	io.ReaderAt
	words map[uint64]uint64
}

func (d *damaged) ReadAt(p []byte, addr int64) (int, error) {
	n, err := d.ReaderAt.ReadAt(p, addr)
	for at, word := range d.words {
		for i, b := range binary.LittleEndian.AppendUint64(nil, word) {
			if offset := at + uint64(i) - uint64(addr); offset < uint64(n) {
				p[offset] = b
			}
		}
	}
	return n, err
}

func park(t testing.TB, jdk harness.JDK) *parked {
	jvm := jdk.Start(t, harness.Options{Flags: []string{
		"-XX:+UseSerialGC", "-Xmx16m", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Sampled::*",
	}})
	tid := harness.Ask[uint32](jvm, "Sampled.park", "parked")
	p := &parked{}
	harness.Eventually(t, "the thread to be asleep", func() bool {
		recording := vmtest.Record(t, jvm.PID, func(recorded *vm.JVM) {
			r := recorded.Reader()
			for thread := range r.JavaThreads() {
				if thread.TID(r) == tid {
					p.jvm, p.thread = recorded, thread
				}
			}
			p.frames = p.unwind(t)
		})
		p.memory = &damaged{ReaderAt: recording}
		var err error
		p.jvm, err = vm.Open(p.memory, recording)
		harness.Must(t, err)
		return len(p.frames) > 0 && strings.HasPrefix(p.frames[0].Method, "java.lang.Thread.sleep")
	})
	jvm.Finish()
	r := p.jvm.Reader()
	spans := []vm.Range{{Start: p.thread.Anchor(r).SP - linkSize, End: p.frames[len(p.frames)-1].FP + 256}}
	for _, f := range p.frames {
		span := vm.Range{Start: uint64(f.Code) - 16, End: uint64(f.Code) + 1024}
		if f.Code != 0 && !slices.Contains(spans, span) {
			spans = append(spans, span)
		}
	}
	for _, span := range spans {
		for at := span.Start; at < span.End; at += vm.WordSize {
			p.words = append(p.words, at)
		}
	}
	return p
}

func (p *parked) unwind(t rapid.TB) []Frame {
	u, err := New(p.jvm, nil)
	if err != nil {
		t.Fatal(err)
	}
	frames, _, _ := u.Thread(p.thread)
	return frames
}

// checkDamaged has ten bytes for each word to replace: two that choose it, and its new value.
// Values are mixed, since an address of the same stack or code could make another stack that is valid.
func (p *parked) checkDamaged(t rapid.TB, damage []byte) {
	p.memory.words = map[uint64]uint64{}
	for ; len(damage) >= 10; damage = damage[10:] {
		at := p.words[int(binary.LittleEndian.Uint16(damage))%len(p.words)]
		p.memory.words[at] = binary.LittleEndian.Uint64(damage[2:]) * 0x9e3779b97f4a7c15
	}
	frames := p.unwind(t)
	for i, f := range frames {
		real := slices.ContainsFunc(p.frames, func(g Frame) bool { return g.Method == f.Method })
		last := i == len(frames)-1
		if !real && f.Kind != record.FrameStub && (f.Kind != record.FrameMarker || !last) {
			t.Fatalf("frame %d of %d is invented: %+v", i, len(frames), f.Frame)
		}
		if last && f.Kind != record.FrameMarker && f.Method != harness.CrewRoot {
			t.Fatalf("the stack ends in %s, with no marker", f.Method)
		}
	}
	if len(frames) > len(p.frames)+1 {
		t.Fatalf("%d frames out of %d", len(frames), len(p.frames))
	}
}

func TestDamageInventsNoFrame(t *testing.T) {
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		p := park(t, jdk)
		kinds := map[record.FrameKind]int{}
		for _, f := range p.unwind(t) {
			kinds[f.Kind]++
		}
		if kinds[record.FrameC1]+kinds[record.FrameC2] < 5 || kinds[record.FrameInterpreted] < 3 || kinds[record.FrameMarker] > 0 {
			t.Fatalf("undamaged, the stack has %v", kinds)
		}
		rapid.Check(t, func(t *rapid.T) {
			p.checkDamaged(t, rapid.SliceOfN(rapid.Byte(), 10, 100).Draw(t, "damage"))
		})
	})
}

func FuzzDamagedStackAndCode(f *testing.F) {
	p := park(f, harness.DefaultJDK(f))
	f.Add(make([]byte, 10))
	f.Add([]byte("two words are replaced"))
	f.Fuzz(func(t *testing.T, damage []byte) { p.checkDamaged(t, damage) })
}

// A sample can have any registers, and the walk must end whatever they are.
func FuzzRegisters(f *testing.F) {
	p := park(f, harness.DefaultJDK(f))
	u, err := New(p.jvm, nil)
	harness.Must(f, err)
	r := p.jvm.Reader()
	anchor := p.thread.Anchor(r)
	f.Add(uint16(0), uint16(0), uint16(0), int16(0), []byte{0xc3})
	f.Add(uint16(7), uint16(16), uint16(80), int16(-3), []byte{0x55})
	f.Fuzz(func(t *testing.T, slot, sp, fp uint16, nudge int16, code []byte) {
		s := Sample{Registers: new([33]uint64), Code: code}
		s.Stack.Base, s.Stack.Bytes = anchor.SP, r.Bytes(anchor.SP, int(p.thread.Stack(r).End-anchor.SP))
		pc, _ := s.Stack.Word(anchor.SP + uint64(slot)*vm.WordSize)
		s.Registers[u.arch.pc], s.Registers[u.arch.sp], s.Registers[u.arch.fp] = pc+uint64(nudge), anchor.SP+uint64(sp), anchor.SP+uint64(fp)
		frames := u.Sample(&s, nil)
		if last := frames[len(frames)-1]; len(frames) > len(p.frames)+3 || last.IsJava() && last.Method != harness.CrewRoot {
			t.Fatalf("%d frames that end in %s", len(frames), last.Method)
		}
	})
}
