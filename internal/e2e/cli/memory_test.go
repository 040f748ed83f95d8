package cli

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/testenv"
)

func TestMemoryIsAnEstimateDuringFullCollections(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx512m", "-XX:+UseSerialGC"}})
	jvm.Call("Shop.stock", 500_000)
	jvm.Call("Shop.churn", 2, true)
	m := jvm.Memory("--heap")
	t.Logf("%s: %+v", m.Estimate, harness.ShopClasses(m.Histogram))
	if m.Consistent || m.Estimate == "" || len(harness.ShopClasses(m.Histogram)) == 0 {
		t.Errorf("consistent %v, estimate %q, %d classes", m.Consistent, m.Estimate, len(m.Histogram))
	}
	known := harness.DefaultJDK(t).ClassHistogram(t, jvm.PID, "-all")
	for name := range harness.ShopClasses(m.Histogram) {
		if known[name].Instances == 0 {
			t.Errorf("%s has no instances", name)
		}
	}
}

// The walk is of a list in no order of address, which takes seconds.
func TestMemoryShowsProgressAndStopsOnInterrupt(t *testing.T) {
	const links = 3_000_000
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx512m", "-XX:+UseSerialGC"}})
	jvm.Call("Shop.link", links, true)
	screen, terminal := harness.OpenPTY(t)
	cmd := harness.Command(t, "memory", "--heap", "--json", "-p", strconv.Itoa(jvm.PID))
	cmd.Stderr = terminal
	walk := harness.Spawn(t, cmd)
	harness.Must(t, screen.SetReadDeadline(time.Now().Add(harness.Timeout())))
	for lines, line := bufio.NewReader(screen), ""; !strings.Contains(line, "Walking the heap") || strings.Contains(line, " 0 objects"); {
		var err error
		line, err = lines.ReadString('\r')
		harness.Must(t, err)
	}
	m := harness.MemoryOf(t, walk.Interrupt())
	if n := harness.ShopClasses(m.Histogram)["Shop$Link"].Instances; m.Consistent || !strings.Contains(m.Estimate, "interrupted") || n >= links {
		t.Errorf("%d links, estimate %q", n, m.Estimate)
	}
}

func TestMemoryOfAnotherRuntime(t *testing.T) {
	testenv.NeedRoot(t)
	cat := harness.Spawn(t, exec.Command("cat"))
	_, err := cat.Stdin.Write([]byte("ready\n"))
	harness.Must(t, err)
	cat.Stdout.AwaitLine("ready")
	pid := strconv.Itoa(cat.PID)
	m := harness.MemoryOf(t, harness.Run(t, "memory", "--json", "-p", pid))
	check.CategorySums(t, m.Categories, harness.ResidentBytes(t, cat.PID))
	if harness.CategoryBytes(m, "libraries") == 0 || harness.CategoryBytes(m, "thread stacks") == 0 || harness.CategoryBytes(m, "Java heap") != 0 || len(m.Notes) != 1 {
		t.Errorf("got %+v", m)
	}
	if result := harness.Run(t, "memory", "--heap", "-p", pid); result.Code != 1 || !strings.Contains(result.Stderr, "not a HotSpot JVM") {
		t.Errorf("--heap: %+v", result)
	}
}

func TestMemoryCommand(t *testing.T) {
	testenv.NeedRoot(t)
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
		{[]string{"-p", pid, "--holders", "Cart"}, 0, harness.CartChain + ": 300,000"},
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
		{[]string{pid}, 0, "Java heap"},
		{[]string{"-p", "2147483647"}, 1, "no such process"},
	} {
		result := harness.Run(t, append([]string{"memory"}, c.args...)...)
		if all := result.Stdout + result.Stderr; result.Code != c.code || !strings.Contains(all, c.want) || strings.Contains(all, "contents-of-an-object") {
			t.Errorf("%q: want exit %d and %q, got %+v", c.args, c.code, c.want, result)
		}
	}
}

func TestMemoryOfStrippedLibrary(t *testing.T) {
	testenv.NeedRoot(t)
	jdk, stripped := harness.DefaultJDK(t), filepath.Join(t.TempDir(), "libjvm.so")
	harness.Exec(t, testenv.NeedTool(t, "objcopy"), "--strip-all", jdk.Library, stripped)
	jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Wrap: []string{
		testenv.NeedTool(t, "unshare"), "--mount", "sh", "-c", `mount --bind "$0" "$1" && shift && exec "$@"`, stripped, jdk.Library,
	}})
	jvm.Call("Shop.stock", 5000)
	m := jvm.Memory("--holders", "Cart")
	check.Chains(t, m, map[string]int64{harness.CartChain: 5000})
	if len(m.Notes) != 1 || !strings.Contains(m.Notes[0], "metaspace") || !slices.Contains(m.UncoveredRoots, "the JVM's own handles") {
		t.Errorf("notes %q, uncovered roots %q", m.Notes, m.UncoveredRoots)
	}
}
