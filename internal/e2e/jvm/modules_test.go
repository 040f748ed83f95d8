package jvm

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

func TestJDKLoadedClassesHaveTheirModules(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{})
		watch := jvm.Watch("--events", "class")
		jvm.Call("Plugins.define", "shop.Plugin", 1)
		want, got := map[string]string{}, map[string]string{}
		for _, name := range []string{"java.util.Timer", "java.util.logging.Level", "java.sql.Date", "java.util.zip.Adler32", "Ledger"} {
			want[name] = harness.Ask[string](jvm, "Modules.load", name)
		}
		want["shop.Plugin0"] = "" // Plugins defines no module
		for _, class := range harness.All[*record.Class](watch.Stop()) {
			if _, ok := want[class.Name]; ok {
				got[class.Name] = class.Module
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("modules (-getModule +recorded):\n%s", diff)
		}
	})
}
