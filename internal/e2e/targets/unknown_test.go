package targets

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

// startEdited starts a JVM in whose library a text has been replaced by one as long.
func startEdited(t *testing.T, jdk harness.JDK, text, replacement string, flags ...string) *harness.JVM {
	t.Helper()
	dir, library := t.TempDir(), harness.FileText(t, jdk.Library)
	if !strings.Contains(library, text) {
		t.Fatalf("%s has no %q", jdk.Library, text)
	}
	harness.Must(t, os.WriteFile(filepath.Join(dir, "libjvm.so"), []byte(strings.ReplaceAll(library, text, replacement)), 0o644))
	options := harness.LoggedOptions(jdk, flags...)
	options.Wrap = harness.Mounting(t, "--bind", dir, filepath.Dir(jdk.Library))
	return jdk.Start(t, options)
}

// startWithoutFlag starts a JVM that has a flag under another name, and turns that on
// or off. The JVM finds a flag by a compiled-in hash, in which "VT" equals "Us".
func startWithoutFlag(t *testing.T, jdk harness.JDK, sign, flag string, flags ...string) *harness.JVM {
	t.Helper()
	renamed := strings.Replace(flag, "Us", "VT", 1)
	return startEdited(t, jdk, flag+"\x00", renamed+"\x00", append(flags, "-XX:"+sign+renamed)...)
}

func checkWalkRefused(t *testing.T, jvm *harness.JVM, reason string) {
	t.Helper()
	result := harness.Run(t, "memory", "--heap", "-p", strconv.Itoa(jvm.PID))
	if result.Code != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, reason) {
		t.Errorf("want a refusal with %q, got %+v", reason, result)
	}
}

func TestNewerJDKIsMentionedOnce(t *testing.T) {
	const caveat = "JDK 99 is newer than those that jvmsight was tested with"
	jdk := harness.DefaultJDK(t)
	version := regexp.MustCompile(`JAVA_VERSION="\d\d([\d.]*)"`).FindStringSubmatch(harness.FileText(t, filepath.Join(jdk.Home, "release")))
	if version == nil {
		t.Fatal("needs JDK 10 or later")
	}
	newer := startEdited(t, jdk, strconv.Itoa(jdk.Version)+version[1]+"+", "99"+version[1]+"+")
	tested := jdk.Start(t, harness.Options{Flags: harness.TinyFlags})
	pid, path := strconv.Itoa(newer.PID), filepath.Join(t.TempDir(), "recording.jsonl")
	for _, args := range [][]string{
		{"stat", "-d", "100ms", "-p", pid},
		{"record", "-d", "100ms", "-o", path, "-p", pid, "-p", strconv.Itoa(tested.PID)},
		{"report", path},
		{"memory", "-p", pid},
	} {
		result := harness.Run(t, args...)
		said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
		if result.Code != 0 || strings.Count(said, caveat) != 1 || strings.Count(said, "is newer") != 1 {
			t.Errorf("%s: want the caveat once, got %+v", args[0], result)
		}
	}
}

func TestUnknownCollectorIsNotTakenForSerial(t *testing.T) {
	jvm := startWithoutFlag(t, harness.DefaultJDK(t), "+", "UseG1GC")
	tr := trial.RunExercise(t, jvm)
	check.Equal(t, "collector", tr.Records.JVM(t, tr.PID).Collector, "")
	trial.CheckUnavailable(t, tr, record.CapHeap, record.CapGC)
	if heap := record.Value(tr.Summary.Heap); heap.UsedBytes != nil || heap.Pools != nil {
		t.Errorf("sizes of an unknown heap: %+v", heap)
	}
	tr.CheckPauses(t)
	checkWalkRefused(t, jvm, "collector is none that jvmsight knows")
}

func TestUnknownObjectLayoutIsUnavailable(t *testing.T) {
	// Without the flag, jvmsight assumes the opposite of what this JVM is told.
	jdk, flag, sign := harness.DefaultJDK(t), "UseCompressedClassPointers", "-"
	if jdk.Version >= 25 {
		flag, sign = "UseCompactObjectHeaders", "+"
	}
	jvm := startWithoutFlag(t, jdk, sign, flag, "-XX:+UseSerialGC")
	tr := trial.RunExercise(t, jvm)
	const reason = "objects are not laid out as jvmsight expects"
	if got := tr.Records.JVM(t, tr.PID).Unavailable[record.CapThreadNames]; !strings.Contains(got, reason) {
		t.Errorf("the reason for thread names is %q", got)
	}
	tr.CheckCollections(t)
	checkWalkRefused(t, jvm, reason)
}
