package native

import (
	"encoding/binary"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

const calls = "snapshot hidden realigned shop::Cart::total shop::Cart::total shop::Cart::total worker libc ROOT"

func TestStacksOfEachBuild(t *testing.T) {
	for _, flags := range []string{"-fomit-frame-pointer", "-fno-omit-frame-pointer -no-pie", "-O0"} {
		t.Run(flags, func(t *testing.T) {
			tg := start(t, compile(t, "target", "target.c", strings.Fields(flags)...), &Files{})
			for scene, want := range map[string]string{
				"calls":    calls,
				"noreturn": "snapshot leave doomed libc ROOT",
				"signal":   "snapshot leave handler libc faulting signalled libc ROOT",
			} {
				regs, stack := tg.scene(t, scene)
				tg.expect(t, regs, stack, want)
			}
		})
	}
}

func TestStrippedFileNamesNoNeighbour(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c", "-s", "-rdynamic"), &Files{})
	regs, stack := tg.scene(t, "calls")
	tg.expect(t, regs, stack, strings.Replace(calls, "hidden", "[target]", 1))
}

func TestDebugFileNamesAStrippedOne(t *testing.T) {
	program := compile(t, "target", "target.c")
	for _, args := range [][]string{{"--only-keep-debug", program, program + ".debug"}, {"--strip-all", "--add-gnu-debuglink=" + program + ".debug", program}} {
		must(t, exec.Command(testenv.NeedTool(t, "objcopy"), args...).Run())
	}
	var files Files
	tg := start(t, program, &files)
	regs, stack := tg.scene(t, "calls")
	tg.expect(t, regs, stack, calls)
	tg.Close()
	if len(files.libraries) != 0 {
		t.Errorf("%d files are still open", len(files.libraries))
	}
}

func plugin(t *testing.T, name, function string, flags ...string) string {
	return compile(t, name, "plugin.c", append(flags, "-shared", "-fPIC", "-DINNER="+function)...)
}

func TestLibrariesComeAndGo(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c"), &Files{})
	regs, stack := tg.scene(t, "calls")
	tg.expect(t, regs, stack, calls)

	first := plugin(t, "libfirst.so", "first")
	regs, stack = tg.scene(t, first)
	must(t, os.Remove(first))
	tg.expect(t, regs, stack, "snapshot NOTCODE") // too soon to read the mappings again
	tg.clock = tg.clock.Add(minWait)
	tg.expect(t, regs, stack, "snapshot first enter plugged libc ROOT")

	// The loader puts this one where the first was.
	regs, stack = tg.scene(t, plugin(t, "libbare.so", "bare", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"))
	tg.space.cost = maxAge / readShare // as with many threads, when the mappings are read only for a reason
	tg.clock = tg.clock.Add(maxAge)
	tg.expect(t, regs, stack, "snapshot bare? enter? plugged libc ROOT")
}

func TestExitedProcessKeepsItsFiles(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c"), &Files{})
	regs, stack := tg.scene(t, "calls")
	tg.Step(regs, true, stack)
	tg.stop()
	tg.clock = tg.clock.Add(maxAge)
	tg.expect(t, regs, stack, calls)
}

func TestShortCopyIsCut(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c"), &Files{})
	regs, whole := tg.scene(t, "calls")
	for n := range whole.Bytes {
		got := tg.walk(regs, Stack{Base: whole.Base, Bytes: whole.Bytes[:n]})
		if found, cut := strings.CutSuffix(got, "CUT"); got != calls && (!cut || !strings.HasPrefix(calls, found)) {
			t.Fatalf("with %d bytes: %s", n, got)
		}
	}
}

func TestWalkOfADamagedStackEnds(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c", "-fno-omit-frame-pointer"), &Files{})
	first, whole := tg.scene(t, "signal")
	var words []uint64 // among them return addresses and pointers into the stack
	for addr := whole.Base; addr+8 <= whole.Base+uint64(len(whole.Bytes)); addr += 8 {
		if word, _ := whole.Word(addr); word > 1<<32 {
			words = append(words, word)
		}
	}
	word := rapid.OneOf(rapid.SampledFrom(words), rapid.Uint64())
	rapid.Check(t, func(t *rapid.T) {
		stack := Stack{Base: whole.Base}
		for _, w := range rapid.SliceOfN(word, 0, 400).Draw(t, "stack") {
			stack.Bytes = binary.LittleEndian.AppendUint64(stack.Bytes, w)
		}
		regs := Registers{PC: word.Draw(t, "pc"), SP: first.SP, FP: word.Draw(t, "fp"), LR: word.Draw(t, "lr")}
		for steps := 0; ; steps++ {
			frame, caller, result := tg.Step(regs, steps == 0, stack)
			if (frame == nil) != (result == NotCode) || steps > len(stack.Bytes)/8+1 {
				t.Fatalf("step %d gave %v, %d", steps, frame, result)
			}
			if result != Caller && result != Guessed {
				return
			}
			regs = caller
		}
	})
}

func TestMissesThatRepeatReadLessOften(t *testing.T) {
	tg := start(t, compile(t, "target", "target.c"), &Files{})
	regs, stack := tg.scene(t, "calls")
	reads := map[time.Time]bool{}
	for range 1000 {
		tg.clock = tg.clock.Add(10 * time.Millisecond)
		if _, _, result := tg.Step(Registers{PC: regs.SP}, false, stack); result != NotCode {
			t.Fatalf("a pc on the stack gave %d", result)
		}
		reads[tg.space.read] = true
	}
	if len(reads) < 2 || len(reads) > 10 {
		t.Errorf("%d reads of the mappings in 10 s", len(reads))
	}
}

func TestProcessesShareFilesUntilTheLastCloses(t *testing.T) {
	var files Files
	program := compile(t, "target", "target.c")
	targets := []*target{start(t, program, &files), start(t, program, &files)}
	var frames [2]*record.Frame
	var walks sync.WaitGroup
	for i, tg := range targets {
		regs, stack := tg.scene(t, "calls")
		walks.Go(func() { frames[i], _, _ = tg.Step(regs, true, stack) })
	}
	walks.Wait()
	if frames[0] != frames[1] || *frames[0] != (record.Frame{Method: "snapshot", File: "target", Kind: record.FrameNative}) {
		t.Errorf("got %p and %p: %v", frames[0], frames[1], frames[0])
	}
	targets[0].Close()
	regs, stack := targets[1].scene(t, "calls")
	targets[1].expect(t, regs, stack, calls)
	targets[1].Close()
	if len(files.libraries) != 0 {
		t.Errorf("%d files are still open", len(files.libraries))
	}
}

func TestSpentBudgetStillUnwinds(t *testing.T) {
	tg := start(t, compile(t, "libjvm.so", "target.c"), &Files{})
	tg.budget = 0
	regs, stack := tg.scene(t, "noreturn")
	tg.expect(t, regs, stack, "[libjvm.so] [libjvm.so] [libjvm.so] libc ROOT")
	if frame, _, _ := tg.Step(regs, true, stack); frame.Kind != record.FrameJVM {
		t.Errorf("got %v", frame)
	}
}

func BenchmarkWarmStep(b *testing.B) {
	tg := start(b, compile(b, "target", "target.c"), &Files{})
	tg.space.now = time.Now
	first, stack := tg.scene(b, "calls")
	regs := first
	for b.Loop() {
		_, caller, result := tg.Step(regs, regs == first, stack)
		regs = caller
		if result != Caller {
			regs = first
		}
	}
}
