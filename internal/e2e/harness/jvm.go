package harness

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/testenv"
)

// Options says how to start a JVM. The zero value runs Workload.
type Options struct {
	// Flags are for the JVM.
	Flags []string
	// Main replaces "Workload" with a class whose main calls Workload's. Args follow it.
	Main string
	Args []string
	// Env is added to the environment.
	Env []string
	// Wrap is a command that execs the rest of its arguments, such as taskset or
	// the result of Cgroup.Wrap.
	Wrap []string
	// Log makes the JVM log safepoints and classes to stderr, for JVM.Log.
	Log bool
	// Namespace is where the JVM runs, if not beside the test.
	Namespace *Namespace
}

// JVM is a running workload. It exits when its stdin is closed.
type JVM struct {
	*Process
	// OwnPID is the JVM's pid in the /proc that it sees: in a Namespace, or under
	// a launcher, not Process.PID.
	OwnPID int

	logPath   string
	namespace *Namespace
}

// Argv returns the command line that Start runs.
func (j JDK) Argv(t testing.TB, o Options) []string {
	t.Helper()
	main := o.Main
	if main == "" {
		main = "Workload"
	}
	var logging []string
	if o.Log {
		logging = logFlags(j.Version)
	}
	return slices.Concat(o.Wrap, []string{j.Tool("java"), "-cp", Classes(t)}, logging, o.Flags, []string{main}, o.Args)
}

// Start starts a workload and waits until it is ready for calls.
func (j JDK) Start(t testing.TB, o Options) *JVM {
	t.Helper()
	argv := j.Argv(t, o)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), o.Env...)
	var logPath string
	if o.Log {
		// A write to a pipe would wake the test in the middle of each pause.
		logPath = filepath.Join(t.TempDir(), "jvm.log")
		log, err := os.Create(logPath)
		Must(t, err)
		defer log.Close()
		cmd.Stderr = log
	}
	jvm := Drive(o.Namespace.Spawn(t, cmd))
	jvm.logPath, jvm.namespace = logPath, o.Namespace
	return jvm
}

// Drive waits for a workload that has the stdin and stdout of p to be ready.
func Drive(p *Process) *JVM {
	p.t.Helper()
	pid, err := strconv.Atoi(p.Stdout.AwaitLine(`^@ready (\d+)$`)[1])
	Must(p.t, err)
	return &JVM{Process: p, OwnPID: pid}
}

// HasFlag reports whether the JVM's command line has a flag, as it is spelled.
func (j *JVM) HasFlag(flag string) bool { return slices.Contains(j.cmd.Args, flag) }

// Call runs a public static method, named like "Faults.threadDumps", on the
// JVM's main thread and waits for it. Its parameters are int, long, double,
// boolean or String.
func (j *JVM) Call(method string, args ...any) {
	j.t.Helper()
	Ask[json.RawMessage](j, method, args...)
}

// Ask is Call with the method's result: a number, boolean or String, or an
// Iterable or Map of those.
func Ask[T any](j *JVM, method string, args ...any) T {
	j.t.Helper()
	j.Send(method, args...)
	return Reply[T](j)
}

// Send starts a Call without waiting for it. Reply then does.
func (j *JVM) Send(method string, args ...any) {
	j.t.Helper()
	fields := []string{method}
	for _, arg := range args {
		fields = append(fields, url.QueryEscape(fmt.Sprint(arg)))
	}
	_, err := fmt.Fprintln(j.Stdin, strings.Join(fields, " "))
	Must(j.t, err)
}

// Reply waits for the result of the oldest unanswered Send.
func Reply[T any](j *JVM) (result T) {
	j.t.Helper()
	reply := j.Stdout.AwaitLine(`^@(ok|error) (.*)$`)
	if reply[1] == "error" {
		j.t.Fatalf("the workload failed: %s", reply[2])
	}
	Must(j.t, json.Unmarshal([]byte(reply[2]), &result))
	return result
}

// Watch starts recording this JVM, from its Namespace if it has one, and waits
// until jvmsight is attached.
func (j *JVM) Watch(args ...string) *Session {
	j.t.Helper()
	var s *Session
	pid := j.PID
	if j.namespace == nil {
		s = Watch(j.t, append([]string{"-p", strconv.Itoa(pid)}, args...)...)
	} else {
		pid = j.OwnPID
		s = j.namespace.Watch(j.t, append([]string{"-p", strconv.Itoa(pid)}, args...)...)
	}
	s.Ready(pid)
	return s
}

// Launch runs a workload under jvmsight with the given arguments.
func Launch(t *testing.T, jdk JDK, o Options, args ...string) *JVM {
	t.Helper()
	testenv.NeedRoot(t)
	return Drive(Spawn(t, Command(t, slices.Concat(args, []string{"--"}, jdk.Argv(t, o))...)))
}
