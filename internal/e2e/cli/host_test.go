package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

const kernelTypes = "/sys/kernel/btf/vmlinux"

// recordUnder records a JVM for a moment, through a wrapper that changes what the host looks like.
func recordUnder(t *testing.T, jvm *harness.JVM, wrapper ...string) harness.Result {
	command := []string{harness.Binary(t), "record", "-o", "-", "-d", "50ms", "-p", strconv.Itoa(jvm.PID)}
	return harness.Spawn(t, harness.CommandOf(slices.Concat(wrapper, command))).Finish()
}

func wantRefusal(t *testing.T, result harness.Result, fix string) {
	t.Helper()
	if result.Code != 1 || !strings.Contains(result.Stderr, fix) || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want exit 1 and one line with %q, got exit %d and %s", fix, result.Code, result.Stderr)
	}
}

func TestHostsAreJudgedByWhatTheyHave(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	oldVersion := []string{testenv.NeedTool(t, "setarch"), "--uname-2.6"}

	t.Run("an old version with every feature", func(t *testing.T) {
		result := recordUnder(t, jvm, oldVersion...)
		if result.Code != 0 {
			t.Fatalf("%+v", result)
		}
		records := harness.Parse(t, result.Stdout)
		kernel, reason := harness.All[*record.Header](records)[0].Kernel, records.JVM(t, jvm.PID).Unavailable[record.CapPauses]
		if !strings.HasPrefix(kernel, "2.6.") || reason != "" {
			t.Errorf("on kernel %s pauses are unavailable: %q", kernel, reason)
		}
	})
	t.Run("no BTF", func(t *testing.T) {
		hidden := harness.Mounting(t, "--bind", t.TempDir(), filepath.Dir(kernelTypes))
		wantRefusal(t, recordUnder(t, jvm, hidden...), "CONFIG_DEBUG_INFO_BTF=y")
		wantRefusal(t, recordUnder(t, jvm, slices.Concat(hidden, oldVersion)...), "Linux 5.10 or later")
	})
	t.Run("no sched_info", func(t *testing.T) {
		types, err := os.ReadFile(kernelTypes)
		harness.Must(t, err)
		altered := filepath.Join(t.TempDir(), "vmlinux")
		harness.Must(t, os.WriteFile(altered, bytes.ReplaceAll(types, []byte("run_delay\x00"), []byte("run_other\x00")), 0o600))
		wantRefusal(t, recordUnder(t, jvm, harness.Mounting(t, "--bind", altered, kernelTypes)...), "CONFIG_SCHED_INFO=y")
	})
	t.Run("no sampling timers", func(t *testing.T) {
		forbid := filepath.Join(t.TempDir(), "notimers")
		harness.Exec(t, testenv.NeedTool(t, "gcc"), "-o", forbid, harness.Testdata("notimers.c"))
		records := harness.Parse(t, recordUnder(t, jvm, forbid).Stdout)
		described := records.JVM(t, jvm.PID)
		check.Text(t, described.Unavailable[record.CapStacks], "perf_event_open", "seccomp")
		check.Equal(t, "source of stacks", described.Sources[record.CapStacks], "")
		check.Known(t, "pauses", records.Summary(t, jvm.PID).Pauses)
		command := []string{forbid, harness.Binary(t), "profile", strconv.Itoa(jvm.PID)}
		wantRefusal(t, harness.Spawn(t, harness.CommandOf(command)).Finish(), "seccomp")
	})
	t.Run("too few descriptors", func(t *testing.T) {
		for limit := 10; limit <= 24; limit++ {
			wantRefusal(t, recordUnder(t, jvm, testenv.NeedTool(t, "prlimit"), fmt.Sprint("--nofile=", limit)), "ulimit -n")
		}
	})
}
