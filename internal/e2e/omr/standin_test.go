package omr

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

// omrStandIn runs what is in testdata, a program of ours that calls functions with the
// names and layouts of OMR's. It tests our probes, and nothing about OpenJ9.
type omrStandIn struct {
	*harness.Process
	t *testing.T
}

// omrCompile runs the C compiler, and returns the path of what it made in dir.
func omrCompile(t *testing.T, dir, name string, args ...string) string {
	testenv.NeedRoot(t)
	path := filepath.Join(dir, name)
	harness.Exec(t, testenv.NeedTool(t, "gcc"), append([]string{"-O2", "-Wall", "-pthread", "-o", path}, args...)...)
	return path
}

func omrExecutable(t *testing.T, flags ...string) string {
	return omrCompile(t, t.TempDir(), "stand-in", append(flags, "testdata/main.c", "testdata/collector.c")...)
}

// omrWithLibraries makes a "java" that has the stand-in in a library named as
// OpenJ9's collector is, beside a libjvm.so.
func omrWithLibraries(t *testing.T, flags ...string) string {
	dir := t.TempDir()
	gc := omrCompile(t, dir, "libj9gc29.so", append(flags, "-shared", "-fPIC", "testdata/collector.c")...)
	jvm := omrCompile(t, dir, "libjvm.so", "-shared", "-fPIC", "testdata/libjvm.c")
	return omrCompile(t, dir, "java", "testdata/main.c", "-Wl,--no-as-needed", gc, jvm)
}

func startOMRStandIn(t *testing.T, cmd *exec.Cmd) omrStandIn {
	s := omrStandIn{harness.Spawn(t, cmd), t}
	s.do("pid")
	return s
}

func (s omrStandIn) watch(args ...string) *harness.Session {
	session := harness.Watch(s.t, append(args, "-p", strconv.Itoa(s.PID))...)
	session.Ready(s.PID)
	return session
}

// do has each line carried out, and returns the last answer.
func (s omrStandIn) do(lines ...string) (answer int) {
	for _, line := range lines {
		fmt.Fprintln(s.Stdin, line)
		answer, _ = strconv.Atoi(s.Stdout.AwaitLine(`^\d+$`)[0])
	}
	return answer
}

// omrData is MM_CommonGCStartData, whose first ten words are an end's data too.
type omrData struct {
	nurseryFree, nursery, tenureFree, tenure, loaEnabled, loaFree, loa, immortalFree, immortal, remembered uint64
	exclusive, meanIdle, halted, _, beaten, tlhs, tlhBytes, _, others, otherBytes                          uint64
}

// omrCall is one call of a listener. pointerAt and wordAt are offsets in its event.
type omrCall struct {
	listener, number, pointerAt, wordAt, word, oldClock uint64
	data                                                omrData
}

func (c omrCall) String() string {
	type fields omrCall
	return "listener " + strings.NewReplacer("{", "", "}", "").Replace(fmt.Sprint(fields(c)))
}

const (
	omrOldSpace = 1
	omrNewSpace = 2
)

func omrFailureStart(space uint64, d omrData) string {
	return omrCall{35, 35, 32, 40, space, 0, d}.String()
}

func omrFailureEnd(d omrData) string { return omrCall{36, 36, 40, 0, 0, 0, d}.String() }

func omrSystemStart(d omrData) string { return omrCall{39, 39, 32, 24, 3, 0, d}.String() }

func omrSystemEnd(d omrData) string { return omrCall{40, 40, 32, 0, 0, 0, d}.String() }

// omrHeap has a nursery of 1,000 bytes and a tenure of 8,000.
func omrHeap(nurseryFree, tenureFree uint64) omrData {
	return omrData{nurseryFree: nurseryFree, nursery: 1000, tenureFree: tenureFree, tenure: 8000}
}

// omrScavenge is a pause with one scavenge.
func omrScavenge(before, after omrData) []string {
	return []string{"acquire", omrFailureStart(omrNewSpace, before), "collect 0", omrFailureEnd(after), "release"}
}
