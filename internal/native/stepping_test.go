package native

import (
	"encoding/binary"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// TestEveryInstruction stops in prologues, epilogues, PLT entries and the vdso.
func TestEveryInstruction(t *testing.T) {
	whole := regexp.MustCompile(`^(libc |\[target\] |compare libc )?stepped main libc _start ROOT$`)
	for _, flags := range []string{"-fomit-frame-pointer", "-O0", "-Wl,--no-ld-generated-unwind-info"} {
		if runtime.GOARCH == "arm64" && strings.HasPrefix(flags, "-Wl") {
			continue // There the linker never describes the PLT.
		}
		t.Run(flags, func(t *testing.T) {
			runtime.LockOSThread() // A tracer is a thread.
			defer runtime.UnlockOSThread()
			cmd := exec.Command(compile(t, "target", "target.c", flags, "-Wl,-z,now"), "stepped")
			cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
			tg := startCommand(t, cmd, &Files{})
			pid := cmd.Process.Pid
			stoppedBy := func() unix.Signal {
				var status unix.WaitStatus
				_, err := unix.Wait4(pid, &status, 0, nil)
				must(t, err)
				return status.StopSignal()
			}
			stoppedBy() // the exec
			must(t, unix.PtraceCont(pid, 0))
			stoppedBy()
			seen := map[string]bool{}
			for signal := unix.SIGTRAP; signal == unix.SIGTRAP; signal = stoppedBy() {
				regs := tracedRegisters(t, pid)
				stack := Stack{Base: regs.SP, Bytes: make([]byte, 16<<10)}
				n, _ := tg.space.process.Memory().ReadAt(stack.Bytes, int64(regs.SP)) // It ends with the stack.
				stack.Bytes = stack.Bytes[:n]
				frame, _, _ := tg.Step(regs, true, stack)
				if got := tg.walk(regs, stack); !whole.MatchString(got) {
					t.Fatalf("at %#x in %v: %s", regs.PC, frame, got)
				}
				seen[frame.Method], seen[frame.File] = true, true
				must(t, unix.PtraceSingleStep(pid))
			}
			if !seen["vdso"] || !seen["[target]"] || !seen["compare"] {
				t.Errorf("stopped only in %v", seen)
			}
		})
	}
}

func tracedRegisters(t *testing.T, pid int) Registers {
	var regs unix.PtraceRegs
	must(t, unix.PtraceGetRegs(pid, &regs))
	raw, err := binary.Append(nil, binary.LittleEndian, regs)
	must(t, err)
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(raw[8*i:]) }
	if runtime.GOARCH == "arm64" {
		return Registers{PC: word(32), SP: word(31), FP: word(29), LR: word(30)}
	}
	return Registers{PC: word(16), SP: word(19), FP: word(4)}
}
