package jvm

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// A launched JVM is first described before it has set its properties.
func TestJDKNamesOfALaunchedJVM(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		options := harness.JarOptions(t, "my ci.war", "-Dotel.service.name=an-argument")
		options.Flags, options.Wrap = harness.TinyFlags, []string{"env", "JAVA_TOOL_OPTIONS=-Dspring.application.name=builds"}
		path := filepath.Join(t.TempDir(), "out.jsonl")
		jvm := harness.Launch(t, jdk, options, "record", "-i", "20ms", "-o", path)
		want := harness.Ask[string](jvm, "Identity.runtimeName")
		harness.Eventually(t, "the runtime's name", func() bool {
			text, _ := os.ReadFile(path)
			return bytes.Contains(text, []byte(`"runtime_name"`))
		})
		jvm.Finish()
		jvms := harness.All[*record.JVM](harness.ParseFile(t, path))
		got := jvms[len(jvms)-1]
		check.Equal(t, "name, service and runtime", [3]string{got.Name, got.Service, got.RuntimeName}, [3]string{"my ci.war", "builds", want})
	})
}
