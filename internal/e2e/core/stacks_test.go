package core

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestJDKCoreStacks(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: harness.TinyFlags})
		watch := jvm.Watch("--stack-rate", "199")
		jvm.Call("Sampled.deep", "deep", 100, 300)
		watch.Stop().Stacks("deep").Under("Sampled.descend").RequireFrom(t, 15, 0.9, harness.CrewRoot)
	})
}
