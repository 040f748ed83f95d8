package containers

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

var privilegedFlags = []string{"--privileged", "--pid=host"}

// leastCapabilities is the list in docs/install.md.
var leastCapabilities = []string{"SYS_ADMIN", "SYS_PTRACE", "DAC_READ_SEARCH"}

func capabilityFlags(capabilities []string) []string {
	return []string{"--pid=host", "--read-only", "--security-opt=apparmor=unconfined",
		"--cgroupns=host", "--volume=/sys/fs/cgroup:/sys/fs/cgroup:ro",
		"--cap-drop=all", "--cap-add=" + strings.Join(capabilities, ",")}
}

func recordFromImage(t *testing.T, flags []string, targets ...string) *harness.Session {
	t.Helper()
	return harness.Follow(runImage(t, flags, append([]string{"record", "-o", "-"}, targets...)...))
}

// collect makes the JVM collect count times, and returns how many collections
// its MXBeans counted.
func (j containedJVM) collect(count int) int {
	before := harness.Ask[int](j.JVM, "Oracle.collections")
	j.Call("Faults.collect", count, 0)
	return harness.Ask[int](j.JVM, "Oracle.collections") - before
}

// check requires that the records name the JVM's container, lack nothing, and
// hold each of its collections once.
func (j containedJVM) check(t *testing.T, records harness.Records, collections int) {
	t.Helper()
	jvm := records.JVM(t, j.hostPID)
	if jvm.Container != j.id {
		t.Errorf("container = %q, want %q", jvm.Container, j.id)
	}
	for _, capability := range []record.Capability{record.CapCPU, record.CapPauses, record.CapGC, record.CapHeap} {
		if reason, ok := jvm.Unavailable[capability]; ok {
			t.Errorf("%s is unavailable: %s", capability, reason)
		}
	}
	if got := len(harness.All[*record.GC](records.Of(j.hostPID))); got != collections {
		t.Errorf("%d gc records, but the MXBeans counted %d", got, collections)
	}
}

// Both JVMs are pid 1, and map one libjvm.so through two overlay mounts.
func TestContainerNeighbours(t *testing.T) {
	first, second := startContainedJVM(t), startContainedJVM(t)
	both := recordFromImage(t, privilegedFlags, "-p", fmt.Sprint(first.hostPID, ",", second.hostPID))
	both.Ready(first.hostPID, second.hostPID)
	one := recordFromImage(t, privilegedFlags, "--container", second.id[:12])
	one.Ready(second.hostPID)

	firstCount, secondCount := first.collect(3), second.collect(5)

	records := both.Stop()
	first.check(t, records, firstCount)
	second.check(t, records, secondCount)
	records = one.Stop()
	second.check(t, records, secondCount)
	if stray := records.Of(first.hostPID); len(stray) > 0 {
		t.Errorf("--container gave %d records of another container's JVM", len(stray))
	}
}

func TestContainerLeastCapabilities(t *testing.T) {
	jvm := startContainedJVM(t, "--cpus=1.5", "--memory=512m")
	session := recordFromImage(t, capabilityFlags(leastCapabilities), "--container", jvm.id)
	session.Ready(jvm.hostPID)
	const name = "a-worker-with-a-long-name"
	innerTID := harness.Ask[int](jvm.JVM, "Crew.burn", name, 50)
	collections := jvm.collect(2)
	records := session.Stop()

	jvm.check(t, records, collections)
	summary := records.Summary(t, jvm.hostPID)
	if cores := summary.CPU.LimitCores; cores == nil || *cores != 1.5 {
		t.Errorf("limit_cores is not 1.5: %+v", summary.CPU)
	}
	if limit := summary.Memory.LimitBytes; limit == nil || *limit != 512<<20 {
		t.Errorf("limit_bytes is not 512 MiB: %+v", summary.Memory)
	}
	i := slices.IndexFunc(summary.Threads, func(thread record.Thread) bool { return thread.Name == name })
	if i < 0 {
		t.Fatalf("no thread %q in %+v", name, summary.Threads)
	}
	hostTID := summary.Threads[i].TID
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", jvm.hostPID, hostTID))
	harness.Must(t, err)
	if !regexp.MustCompile(fmt.Sprintf(`(?m)^NSpid:\t%d\t%d$`, hostTID, innerTID)).Match(status) {
		t.Errorf("tid %d is not the host's number for the container's thread %d", hostTID, innerTID)
	}
}

// Without any one of the least capabilities, jvmsight refuses or says that it
// cannot see pauses.
func TestContainerNeedsEachCapability(t *testing.T) {
	jvm := startContainedJVM(t)
	for i, capability := range leastCapabilities {
		t.Run(capability, func(t *testing.T) {
			flags := capabilityFlags(slices.Delete(slices.Clone(leastCapabilities), i, i+1))
			result := runImage(t, flags, "record", "-o", "-", "-d", "0.1", "-p", strconv.Itoa(jvm.hostPID)).Finish()
			t.Logf("exit %d: %s", result.Code, result.Stderr)
			if result.Code == 1 && strings.HasPrefix(result.Stderr, "jvmsight") {
				return
			}
			if harness.Parse(t, result.Stdout).JVM(t, jvm.hostPID).Unavailable[record.CapPauses] == "" {
				t.Errorf("pauses are available without %s", capability)
			}
		})
	}
}

func TestContainerWithoutHostPIDs(t *testing.T) {
	result := runImage(t, []string{"--privileged"}, "ps").Finish()
	if !strings.Contains(result.Stderr, "--pid=host") {
		t.Errorf("no advice to use --pid=host: %+v", result)
	}
}
