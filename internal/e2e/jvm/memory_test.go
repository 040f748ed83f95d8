package jvm

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/testenv"
)

func TestJDKMemoryFollowsJNIGlobalHandles(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		library, include := filepath.Join(t.TempDir(), "libpin.so"), filepath.Join(jdk.Home, "include")
		harness.Exec(t, testenv.NeedTool(t, "gcc"), "-shared", "-fPIC", "-I", include, "-I", include+"/linux", "-o", library, harness.Testdata("pin.c"))
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
		jvm.Call("Shop.pin", library)
		holders := jvm.Memory("--holders", "Shop$Pinned").Holders
		if len(holders) != 1 || !slices.Equal(holders[0].Path, []string{"JNI global handle", "Pinned"}) {
			t.Errorf("holders: %+v", holders)
		}
	})
}

// committedKiB reads a figure of native memory tracking's summary.
func committedKiB(t *testing.T, summary, pattern string) int64 {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(summary)
	if match == nil {
		t.Fatalf("no %s in:\n%s", pattern, summary)
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	harness.Must(t, err)
	return n
}

// Native memory tracking counts what is committed, so the workload touches all
// of its heap and of its threads' stacks.
func TestJDKMemoryCategoriesAgreeWithTracking(t *testing.T) {
	const buffer, threads = 40 << 20, 20
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{
			"-XX:NativeMemoryTracking=summary", "-XX:+UseG1GC", "-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch", "-Xshare:off", "-Xcomp", "-XX:TieredStopAtLevel=1",
		}})
		jvm.Call("Shop.useNative", buffer, threads)
		summary := jdk.JCmd(t, jvm.PID, "VM.native_memory", "summary")
		before := harness.ResidentBytes(t, jvm.PID)
		m := jvm.Memory()
		after := harness.ResidentBytes(t, jvm.PID)
		if m.ResidentBytes < min(before, after) || m.ResidentBytes > max(before, after) || after > before+before/100 || len(m.Notes) > 0 {
			t.Errorf("%d resident, the kernel says %d and then %d; notes %q", m.ResidentBytes, before, after, m.Notes)
		}
		check.CategorySums(t, m.Categories, m.ResidentBytes)
		mapped := func(section string) int64 {
			return committedKiB(t, summary, `(?s)- +`+section+` \(.*?mmap: reserved=\d+KB, committed=(\d+)KB`) << 10
		}
		metaspace, classSpace := mapped("Class"), mapped("Class")
		if strings.Contains(summary, "Metaspace (") { // JDK 20 leaves the class space out of the mappings of "Class".
			classSpace = committedKiB(t, summary, `Class space:\)\s+\( +reserved=\d+KB, committed=(\d+)KB`) << 10
			metaspace = classSpace + mapped("Metaspace")
		}
		for _, c := range []struct {
			path      []string
			low, high int64
		}{
			{[]string{"Java heap"}, mapped("Java Heap"), mapped("Java Heap")},
			{[]string{"metaspace"}, metaspace * 8 / 10, metaspace},
			{[]string{"metaspace", "class space"}, 100 << 10, classSpace},
			{[]string{"code cache"}, mapped("Code") / 2, mapped("Code")},
			{[]string{"thread stacks"}, threads << 20 * 85 / 100, threads<<20 + 3<<20},
			{[]string{"other native", "malloc"}, buffer, m.ResidentBytes},
			{[]string{"libraries", "libjvm.so"}, 1 << 20, 32 << 20},
		} {
			got := harness.CategoryBytes(m, c.path...)
			t.Logf("%q: %d KiB, between %d and %d", c.path, got>>10, c.low>>10, c.high>>10)
			if got < c.low || got > c.high {
				t.Errorf("%q is out of range", c.path)
			}
		}
	})
}
