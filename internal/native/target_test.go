package native

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/proc"
	"jvmsight/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t testing.TB, name, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	args := append([]string{"-O2", "-pthread", "-o", path, filepath.Join("testdata", source)}, flags...)
	if out, err := exec.Command(testenv.NeedTool(t, "gcc"), args...).CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, out)
	}
	return path
}

// target is a running testdata/target.c, and its unwinder on a clock that the test moves.
type target struct {
	*Process
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	clock   time.Time
	waiting bool
}

func start(t testing.TB, program string, files *Files) *target {
	t.Helper()
	return startCommand(t, exec.Command(program), files)
}

func startCommand(t testing.TB, cmd *exec.Cmd, files *Files) *target {
	t.Helper()
	testenv.NeedRoot(t)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	p, err := proc.Open(cmd.Process.Pid)
	must(t, err)
	tg := &target{Process: NewProcess(p, files), cmd: cmd, in: in, out: bufio.NewReader(out), clock: time.Now()}
	tg.space.now = func() time.Time { return tg.clock }
	t.Cleanup(func() {
		tg.stop()
		tg.Close()
		p.Close()
	})
	return tg
}

func (tg *target) stop() {
	_ = tg.cmd.Process.Kill()
	_ = tg.cmd.Wait()
}

// scene ends the previous scene and samples a new one.
func (tg *target) scene(t testing.TB, name string) (Registers, Stack) {
	t.Helper()
	if tg.waiting {
		name = "\n" + name
	}
	tg.waiting = true
	_, err := fmt.Fprintln(tg.in, name)
	must(t, err)
	var regs Registers
	var end uint64
	_, err = fmt.Fscanln(tg.out, &regs.PC, &regs.SP, &regs.FP, &regs.LR, &end)
	must(t, err)
	stack := Stack{Base: regs.SP, Bytes: make([]byte, end-regs.SP)}
	_, err = tg.space.process.Memory().ReadAt(stack.Bytes, int64(regs.SP))
	must(t, err)
	return regs, stack
}

// walk spells a stack. A run of the C library's frames is one "libc", a guess adds "?", and the last result ends it.
func (tg *target) walk(regs Registers, stack Stack) string {
	var words []string
	for top := true; ; top = false {
		frame, caller, result := tg.Step(regs, top, stack)
		switch {
		case frame == nil:
		case !strings.HasPrefix(frame.File, "libc.") && frame.File != "vdso":
			words = append(words, frame.Method)
		case len(words) == 0 || words[len(words)-1] != "libc":
			words = append(words, "libc")
		}
		if result == Guessed {
			words[len(words)-1] += "?"
		}
		if result != Caller && result != Guessed {
			endings := map[Result]string{Root: "ROOT", Failed: "FAILED", Cut: "CUT", NotCode: "NOTCODE"}
			return strings.Join(append(words, endings[result]), " ")
		}
		regs = caller
	}
}

func (tg *target) expect(t *testing.T, regs Registers, stack Stack, want string) {
	t.Helper()
	if got := tg.walk(regs, stack); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
