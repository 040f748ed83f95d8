package harness

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/record"
)

// Memory runs "jvmsight memory --json" on the JVM and returns its record.
func (j *JVM) Memory(args ...string) *record.Memory {
	j.t.Helper()
	return MemoryOf(j.t, Run(j.t, append([]string{"memory", "--json", "-p", strconv.Itoa(j.PID)}, args...)...))
}

// MemoryOf returns the record from a successful run of "jvmsight memory --json".
func MemoryOf(t testing.TB, result Result) *record.Memory {
	t.Helper()
	if result.Code != 0 {
		t.Fatalf("jvmsight exited with %d: %s", result.Code, result.Stderr)
	}
	found := All[*record.Memory](Parse(t, result.Stdout))
	if len(found) != 1 {
		t.Fatalf("%d memory records, want 1", len(found))
	}
	return found[0]
}

var (
	histogramLine = regexp.MustCompile(`(?m)^ *\d+: +(\d+) +(\d+) +(\S+)`)
	arrayClass    = regexp.MustCompile(`^(\[+)L(.*);$`)
)

// ClassHistogram is what jcmd GC.class_histogram says, by the name of a class.
// Arrays of objects are named as in Java source. Unless args has "-all", the JVM
// collects first.
func (j JDK) ClassHistogram(t testing.TB, pid int, args ...string) map[string]record.ClassCount {
	t.Helper()
	counts := map[string]record.ClassCount{}
	for _, line := range histogramLine.FindAllStringSubmatch(j.JCmd(t, pid, append([]string{"GC.class_histogram"}, args...)...), -1) {
		name := line[3]
		if array := arrayClass.FindStringSubmatch(name); array != nil {
			name = array[2] + strings.Repeat("[]", len(array[1]))
		}
		instances, _ := strconv.ParseInt(line[1], 10, 64)
		bytes, _ := strconv.ParseInt(line[2], 10, 64)
		counts[name] = record.ClassCount{Name: name, Instances: counts[name].Instances + instances, Bytes: counts[name].Bytes + bytes}
	}
	return counts
}

// JCmd returns the output of a diagnostic command.
func (j JDK) JCmd(t testing.TB, pid int, command ...string) string {
	t.Helper()
	return Exec(t, j.Tool("jcmd"), append([]string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", strconv.Itoa(pid)}, command...)...)
}

const CartChain = "static Shop.CARTS → HashMap.table → Node[] → Node.value → Cart"

// ShopClasses picks the workload's classes, and the one class of the JDK whose
// size depends on more than its fields and of which all are the workload's.
func ShopClasses(classes []record.ClassCount) map[string]record.ClassCount {
	picked := map[string]record.ClassCount{}
	for _, c := range classes {
		if strings.HasPrefix(c.Name, "Shop$") && !strings.Contains(c.Name, "Lambda") || c.Name == "jdk.internal.vm.StackChunk" {
			picked[c.Name] = c
		}
	}
	return picked
}

// CategoryBytes follows names down the tree, and gives 0 for what is not there.
func CategoryBytes(m *record.Memory, names ...string) int64 {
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
