package harness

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

	"jvmsight/internal/testenv"
)

// Terminal is a shell in a tmux server of its own. The shell has jvmsight on its
// path and runs in a namespace, so it sees only the test's JVMs.
type Terminal struct {
	t      *testing.T
	Socket string
}

func NewTerminal(t *testing.T, ns *Namespace, w, h int) *Terminal {
	t.Helper()
	dir := SharedDir(t)
	term := &Terminal{t, filepath.Join(dir, "tmux")}
	Must(t, os.Symlink(Binary(t), filepath.Join(dir, "jvmsight")))
	server := exec.Command(testenv.NeedTool(t, "tmux"), "-D", "-u", "-f", "/dev/null", "-S", term.Socket)
	server.Env = []string{"LC_ALL=C.UTF-8", "SHELL=/bin/sh"}
	ns.Spawn(t, server)
	Eventually(t, "tmux to listen", func() bool { return exec.Command("tmux", "-N", "-S", term.Socket, "list-sessions").Run() == nil })
	term.Tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", strconv.Itoa(w), "-y", strconv.Itoa(h),
		"env", "PATH="+dir+":/usr/bin:/bin", "PS1=$ ", "sh")
	term.Await(`^\$`)
	return term
}

func (term *Terminal) Tmux(args ...string) string {
	term.t.Helper()
	return Exec(term.t, "tmux", append([]string{"-N", "-u", "-S", term.Socket}, args...)...)
}

// Run types a command line into the shell.
func (term *Terminal) Run(format string, args ...any) {
	term.t.Helper()
	term.Tmux("send-keys", "-l", fmt.Sprintf(format, args...)+"\n")
}

// Press sends keys by their names in tmux; any other word is typed.
func (term *Terminal) Press(keys ...string) {
	term.t.Helper()
	term.Tmux(append([]string{"send-keys"}, keys...)...)
}

func (term *Terminal) Resize(w, h int) {
	term.t.Helper()
	term.Tmux("resize-window", "-x", strconv.Itoa(w), "-y", strconv.Itoa(h))
}

// Styled returns the screen with its colours and attributes as SGR sequences.
func (term *Terminal) Styled() string { return term.Tmux("capture-pane", "-p", "-e", "-N") }

// Await returns the first screen that has all the patterns, in order. In them,
// ^ and $ match at each line.
func (term *Terminal) Await(patterns ...string) string {
	term.t.Helper()
	want := regexp.MustCompile("(?m)" + strings.Join(patterns, "(?s:.*)"))
	for deadline := time.Now().Add(Timeout()); ; time.Sleep(40 * time.Millisecond) {
		screen := term.Tmux("capture-pane", "-p")
		if want.MatchString(screen) {
			return screen
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("timed out waiting for %q on\n%s", patterns, screen)
		}
	}
}
