package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// residentBytes is exact, where the count in /proc/PID/status lags.
func residentBytes(t *testing.T, pid int) int64 {
	t.Helper()
	p, err := procfs.NewProc(pid)
	harness.Must(t, err)
	rollup, err := p.ProcSMapsRollup()
	harness.Must(t, err)
	return int64(rollup.Rss)
}

// categoryBytes follows names down the tree, and gives 0 for what is not there.
func categoryBytes(m *record.Memory, names ...string) int64 {
	node := record.MemoryCategory{Children: m.Categories}
	for _, name := range names {
		i := slices.IndexFunc(node.Children, func(c record.MemoryCategory) bool { return c.Name == name })
		if i < 0 {
			return 0
		}
		node = node.Children[i]
	}
	return node.ResidentBytes
}

func checkCategorySums(t *testing.T, node record.MemoryCategory) {
	t.Helper()
	var sum int64
	for _, child := range node.Children {
		sum += child.ResidentBytes
		checkCategorySums(t, child)
	}
	if len(node.Children) > 0 && sum != node.ResidentBytes {
		t.Errorf("%q has %d bytes and its children %d", node.Name, node.ResidentBytes, sum)
	}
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
		before := residentBytes(t, jvm.PID)
		m := jvm.Memory()
		after := residentBytes(t, jvm.PID)
		if m.ResidentBytes < min(before, after) || m.ResidentBytes > max(before, after) || after > before+before/100 || len(m.Notes) > 0 {
			t.Errorf("%d resident, the kernel says %d and then %d; notes %q", m.ResidentBytes, before, after, m.Notes)
		}
		checkCategorySums(t, record.MemoryCategory{ResidentBytes: m.ResidentBytes, Children: m.Categories})
		mapped := func(section string) int64 {
			return committedKiB(t, summary, `(?s)- +`+section+` \(.*?mmap: reserved=\d+KB, committed=(\d+)KB`) << 10
		}
		metaspace := mapped("Class")
		if strings.Contains(summary, "Metaspace (") {
			metaspace += mapped("Metaspace")
		}
		for _, c := range []struct {
			path      []string
			low, high int64
		}{
			{[]string{"Java heap"}, mapped("Java Heap"), mapped("Java Heap")},
			{[]string{"metaspace"}, metaspace * 8 / 10, metaspace},
			{[]string{"metaspace", "class space"}, 100 << 10, mapped("Class")},
			{[]string{"code cache"}, mapped("Code") / 2, mapped("Code")},
			{[]string{"thread stacks"}, threads << 20 * 85 / 100, threads<<20 + 3<<20},
			{[]string{"other native", "malloc"}, buffer, m.ResidentBytes},
			{[]string{"libraries", "libjvm.so"}, 1 << 20, 32 << 20},
		} {
			got := categoryBytes(m, c.path...)
			t.Logf("%q: %d KiB, between %d and %d", c.path, got>>10, c.low>>10, c.high>>10)
			if got < c.low || got > c.high {
				t.Errorf("%q is out of range", c.path)
			}
		}
	})
}

func TestMemoryOfAnotherRuntime(t *testing.T) {
	harness.NeedRoot(t)
	cat := harness.Spawn(t, exec.Command("cat"))
	_, err := cat.Stdin.Write([]byte("ready\n"))
	harness.Must(t, err)
	cat.Stdout.AwaitLine("ready")
	pid := strconv.Itoa(cat.PID)
	m := harness.MemoryOf(t, harness.Run(t, "memory", "--json", "-p", pid))
	checkCategorySums(t, record.MemoryCategory{ResidentBytes: residentBytes(t, cat.PID), Children: m.Categories})
	if categoryBytes(m, "libraries") == 0 || categoryBytes(m, "thread stacks") == 0 || categoryBytes(m, "Java heap") != 0 || len(m.Notes) != 1 {
		t.Errorf("got %+v", m)
	}
	if result := harness.Run(t, "memory", "--heap", "-p", pid); result.Code != 1 || !strings.Contains(result.Stderr, "not a HotSpot JVM") {
		t.Errorf("--heap: %+v", result)
	}
}

func TestMemoryCommand(t *testing.T) {
	harness.NeedRoot(t)
	cgroup := harness.NewCgroup(t)
	cgroup.SetMemoryLimit(1 << 30)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx256m"}, Wrap: cgroup.Wrap()})
	jvm.Call("Shop.stock", 300_000)
	jvm.Call("Shop.vary")
	jvm.Call("Shop.litter")
	jvm.Signal(syscall.SIGSTOP) // a hung JVM is read like any other
	pid := strconv.Itoa(jvm.PID)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"-p", pid}, 0, "of its cgroup's limit of 1.00 GiB"},
		{[]string{"-p", pid, "--heap"}, 0, "local variables on thread stacks"},
		{[]string{"-p", pid, "--holders", "Cart"}, 0, cartChain + ": 300,000"},
		{[]string{"-p", pid, "--holders", "Local"}, 0, "Thread.threadLocals → ThreadLocalMap.table → Entry[] → Entry.value → Local: 1"},
		{[]string{"-p", pid, "--holders", "Shop.Plugin"}, 0, "static Shop$Plugin.KEPT → Object[] → Plugin: 3"},
		{[]string{"-p", pid, "--holders", "[LShop$Item;"}, 0, "Cart.tag → Item[]: 1"},
		{[]string{"-p", pid, "--holders", "java.lang.String", "--top", "100000"}, 0, "What holds java.lang.String"},
		{[]string{"-p", pid, "--holders", "Dropped"}, 0, "no reachable instance of Shop$Dropped"},
		{[]string{"-p", pid, "--holders", "Node"}, 1, "java.util.HashMap$Node"},
		{[]string{"-p", pid, "--holders", "Kart"}, 1, `no loaded class is called "Kart"`},
		{[]string{"-p", pid, "--holders", ""}, 2, "name of a class"},
		{[]string{"-p", pid, "--top", "0"}, 2, "--top"},
		{[]string{"-p", pid + ",1"}, 2, "one"},
		{[]string{pid}, 2, "-p"},
		{[]string{"-p", "2147483647"}, 1, "no such process"},
	} {
		result := harness.Run(t, append([]string{"memory"}, c.args...)...)
		if all := result.Stdout + result.Stderr; result.Code != c.code || !strings.Contains(all, c.want) || strings.Contains(all, "contents-of-an-object") {
			t.Errorf("%q: want exit %d and %q, got %+v", c.args, c.code, c.want, result)
		}
	}
}

func TestMemoryOfStrippedLibrary(t *testing.T) {
	harness.NeedRoot(t)
	jdk, stripped := harness.DefaultJDK(t), filepath.Join(t.TempDir(), "libjvm.so")
	harness.Exec(t, harness.NeedTool(t, "objcopy"), "--strip-all", jdk.Library, stripped)
	jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Wrap: []string{
		harness.NeedTool(t, "unshare"), "--mount", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, stripped, jdk.Library,
	}})
	jvm.Call("Shop.stock", 5000)
	m := jvm.Memory("--holders", "Cart")
	checkChains(t, m, map[string]int64{cartChain: 5000})
	if len(m.Notes) != 1 || !strings.Contains(m.Notes[0], "metaspace") || !slices.Contains(m.UncoveredRoots, "the JVM's own handles") {
		t.Errorf("notes %q, uncovered roots %q", m.Notes, m.UncoveredRoots)
	}
}
