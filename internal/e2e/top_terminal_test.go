package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
)

// terminal is a shell in a tmux server of its own. The shell has jvmsight on its
// path and runs in a namespace, so it sees only the test's JVMs.
type terminal struct {
	t      *testing.T
	socket string
}

func newTerminal(t *testing.T, ns *harness.Namespace, w, h int) *terminal {
	t.Helper()
	dir := harness.SharedDir(t)
	term := &terminal{t, filepath.Join(dir, "tmux")}
	harness.Must(t, os.Symlink(harness.Binary(t), filepath.Join(dir, "jvmsight")))
	server := exec.Command(harness.NeedTool(t, "tmux"), "-D", "-u", "-f", "/dev/null", "-S", term.socket)
	server.Env = []string{"LC_ALL=C.UTF-8", "SHELL=/bin/sh"}
	ns.Spawn(t, server)
	harness.Eventually(t, "tmux to listen", func() bool { return exec.Command("tmux", "-N", "-S", term.socket, "list-sessions").Run() == nil })
	term.tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", strconv.Itoa(w), "-y", strconv.Itoa(h),
		"env", "PATH="+dir+":/usr/bin:/bin", "PS1=$ ", "sh")
	term.await(`^\$`)
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	return harness.Exec(term.t, "tmux", append([]string{"-N", "-u", "-S", term.socket}, args...)...)
}

// run types a command line into the shell.
func (term *terminal) run(format string, args ...any) {
	term.t.Helper()
	term.tmux("send-keys", "-l", fmt.Sprintf(format, args...)+"\n")
}

// press sends keys by their names in tmux; any other word is typed.
func (term *terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

func (term *terminal) resize(w, h int) {
	term.t.Helper()
	term.tmux("resize-window", "-x", strconv.Itoa(w), "-y", strconv.Itoa(h))
}

// styled returns the screen with its colours and attributes as SGR sequences.
func (term *terminal) styled() string { return term.tmux("capture-pane", "-p", "-e", "-N") }

// await returns the first screen that has all the patterns, in order. In them,
// ^ and $ match at each line.
func (term *terminal) await(patterns ...string) string {
	term.t.Helper()
	want := regexp.MustCompile("(?m)" + strings.Join(patterns, "(?s:.*)"))
	for deadline := time.Now().Add(harness.Timeout()); ; time.Sleep(40 * time.Millisecond) {
		screen := term.tmux("capture-pane", "-p")
		if want.MatchString(screen) {
			return screen
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("timed out waiting for %q on\n%s", patterns, screen)
		}
	}
}
