package harness

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Collapsed is the value of each stack in a .collapsed file.
type Collapsed map[string]int64

// ReadCollapsed reads a file that jvmsight profile wrote.
func ReadCollapsed(t testing.TB, path string) Collapsed {
	t.Helper()
	stacks := Collapsed{}
	for line := range strings.Lines(FileText(t, path)) {
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseInt(strings.TrimSpace(line[space+1:]), 10, 64)
		Must(t, err)
		stacks[line[:space]] += value
	}
	return stacks
}

// Sum adds up the stacks that match a regular expression.
func (c Collapsed) Sum(pattern string) (sum int64) {
	matches := regexp.MustCompile(pattern).MatchString
	for stack, value := range c {
		if matches(stack) {
			sum += value
		}
	}
	return sum
}

// Profile runs a scene under "jvmsight profile -e EVENT --threads", and returns the stacks.
// The JVM outlives the profile, so that its last samples can be read.
func (j *JVM) Profile(event string, scene func()) Collapsed {
	j.t.Helper()
	path := filepath.Join(j.t.TempDir(), event+".collapsed")
	cmd := Command(j.t, "profile", "-e", event, "--threads", "-o", path, "-p", strconv.Itoa(j.PID))
	// Only on a terminal does it say when it has begun.
	screen, terminal := OpenPTY(j.t)
	cmd.Stderr = terminal
	p, messages := Spawn(j.t, cmd), newOutput(j.t)
	terminal.Close()
	go messages.readAll(screen)
	Eventually(j.t, "the profile to begin", func() bool { return strings.Contains(messages.String(), "profiling:") || p.Exited() })
	scene()
	if code := p.Interrupt().Code; code != 0 {
		j.t.Fatalf("exit status %d: %q", code, messages.All())
	}
	j.t.Cleanup(func() {
		if j.t.Failed() {
			j.t.Logf("stderr of %s: %q", cmd, tail(messages.All()))
		}
	})
	return ReadCollapsed(j.t, path)
}
