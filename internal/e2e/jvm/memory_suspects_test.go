package jvm

import (
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// Ten leaks of one size are in one heap. Each must be one suspect, which ends at its field.
func TestJDKMemorySuspectsNameEachLeak(t *testing.T) {
	const megabytes, treeNodes = 5, 40_000
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xbatch"}, quietFlags...)})
		for _, leak := range []string{"pages", "server", "threadLocal", "backlog", "locals"} {
			jvm.Call("Leaks."+leak, megabytes)
		}
		jvm.Call("Leaks.tree", treeNodes)
		m := jvm.Memory("--holders", "byte[]")
		byField := map[string]record.Suspect{}
		for _, s := range m.Suspects {
			byField[s.Path[len(s.Path)-1]] = s
		}
		fields := []string{
			"static Leaks.PAGES", "Servlet.cache", "Servlet.buffers", "Servlet.newest", "Session.history",
			"ThreadLocal Leaks.VISITED", "ThreadPoolExecutor.workQueue", "static Leaks.tree",
			"local variable in Leaks.interpreted", "local variable in Leaks.compiled",
		}
		for _, field := range fields {
			check.Near(t, field, byField[field].Bytes, megabytes*1e6, 0.1, 0)
		}
		if len(m.Suspects) != len(fields) {
			t.Errorf("suspects: %+v", m.Suspects)
		}
		check.Near(t, "direct buffers", byField["Servlet.buffers"].NativeBytes, megabytes*1e6, 0, 0)
		const toPages = "ArrayList.elementData → Object[] → Page.text"
		if got := strings.Join(byField["static Leaks.PAGES"].Through, " → "); got != toPages {
			t.Errorf("most of the pages hang below %s", got)
		}
		if got := strings.Join(m.Holders[0].Path, " → "); got != "static Leaks.PAGES → "+toPages+" → byte[]" {
			t.Errorf("the first holder is %s", got)
		}
	})
}
