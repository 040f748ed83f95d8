// Package runtimetest is a runtime for tests that have neither root nor a JVM.
package runtimetest

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// JVM is a runtimes.Probed, whose process does nothing.
type JVM struct {
	PID    int
	Name   string
	Groups []runtimes.ProbeGroup
	// Kill ends its process.
	Kill func()

	mu      sync.Mutex
	panicIn string
	calls   map[string]int
}

// Start starts a process that lasts until the end of the test.
func Start(t *testing.T, name string) *JVM {
	t.Helper()
	cmd := exec.Command("sleep", "600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // It reports the kill.
	})
	t.Cleanup(kill)
	return &JVM{PID: cmd.Process.Pid, Name: name, Kill: kill, calls: map[string]int{}}
}

// Openers recognises these processes and no other.
func Openers(jvms ...*JVM) []runtimes.Opener {
	return []runtimes.Opener{func(p runtimes.Process) (runtimes.Runtime, error) {
		i := slices.IndexFunc(jvms, func(j *JVM) bool { return j.PID == p.PID })
		if i < 0 {
			return nil, runtimes.ErrNotJVM
		}
		jvms[i].called("Open")
		return fake{jvms[i]}, nil
	}}
}

// PanicIn makes every later call of a method panic.
func (j *JVM) PanicIn(method string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.panicIn = method
}

// Calls counts the calls of a method.
func (j *JVM) Calls(method string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.calls[method]
}

func (j *JVM) called(method string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls[method]++
	if method == j.panicIn {
		panic("injected\nfault")
	}
}

type fake struct{ *JVM }

func (f fake) Describe(jvm *record.JVM, blocked runtimes.Blocked) {
	f.called("Describe")
	jvm.Name = f.Name
	for _, g := range f.Groups {
		if reason := blocked.Reason(g.Name); reason != "" {
			jvm.Unavailable[record.Capability(g.Name)] = reason
		}
	}
}

func (f fake) Totals() runtimes.Totals {
	f.called("Totals")
	return runtimes.Totals{}
}

func (f fake) Ready() bool {
	f.called("Ready")
	return true
}

func (f fake) Flush(bool) bool {
	f.called("Flush")
	return false
}

func (f fake) Inspect([]*runtimes.Thread)          { f.called("Inspect") }
func (f fake) Close()                              { f.called("Close") }
func (f fake) Probes() []runtimes.ProbeGroup       { return f.Groups }
func (f fake) Bind(*kernel.Watch, runtimes.Output) { f.called("Bind") }
func (f fake) Attached()                           { f.called("Attached") }
func (f fake) Decode(kernel.Event, *record.Pause)  { f.called("Decode") }

// Notices collects messages from any goroutine.
type Notices struct {
	mu   sync.Mutex
	list []string
}

// Add takes a message.
func (n *Notices) Add(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.list = append(n.list, message)
}

// With returns the messages that contain a text.
func (n *Notices) With(text string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.list), func(m string) bool { return !strings.Contains(m, text) })
}

// CheckDropped wants one line that says that j was dropped, why and where.
func (n *Notices) CheckDropped(t *testing.T, j *JVM) {
	t.Helper()
	want := regexp.MustCompile(fmt.Sprintf(`^pid %d is dropped .*injected.*fault, at .*runtimetest\.go:\d+$`, j.PID))
	if got := n.With("is dropped"); len(got) != 1 || !want.MatchString(got[0]) {
		t.Errorf("got the notices %q, want one like %s", got, want)
	}
}
