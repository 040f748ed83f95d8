package native

import (
	"os"
	"strings"
	"testing"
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
