package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// LockedDown describes a JVM that shuts out the JDK's own tools. flags override the others.
func LockedDown(jdk JDK, flags ...string) Options {
	return Options{Log: true, Flags: steadyFlags(jdk,
		slices.Concat(FaultFlags(), []string{"-XX:+DisableAttachMechanism", "-XX:+PerfDisableSharedMem", "-Xrs"}, flags)...)}
}

// TinyFlags start a JVM as cheaply as can be.
var TinyFlags = []string{"-XX:+UseSerialGC", "-Xmx16m", "-XX:TieredStopAtLevel=1"}

// SmallCodeCacheFlags let Deaths.fillCodeCache stop the compiler for good.
var SmallCodeCacheFlags = slices.Concat(TinyFlags, []string{"-Xmx64m", "-XX:ReservedCodeCacheSize=2600k", "-XX:-UseCodeCacheFlushing", "-Xbatch"})

// JarOptions run the workload from a jar with the given name.
func JarOptions(t *testing.T, name string, args ...string) Options {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, "workload.jar")
	Exec(t, DefaultJDK(t).Tool("jar"), "cfe", path, "Workload", "-C", Classes(t), ".")
	Must(t, os.Rename(path, filepath.Join(dir, name)))
	return Options{Main: "-jar", Args: append([]string{filepath.Join(dir, name)}, args...)}
}

// steadyFlags stop the safepoints that a JVM takes by the clock, so that an idle
// one logs nothing.
func steadyFlags(jdk JDK, more ...string) []string {
	flags := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"}
	if jdk.Version == 8 {
		flags = append(flags, "-XX:BiasedLockingStartupDelay=0")
	}
	return append(flags, more...)
}

// LoggedOptions describe a small JVM whose log can be compared with its records.
func LoggedOptions(jdk JDK, flags ...string) Options {
	if len(flags) == 0 {
		flags = []string{"-XX:+UseSerialGC"}
	}
	return Options{Log: true, Flags: steadyFlags(jdk, slices.Concat([]string{"-Xms128m", "-Xmx128m"}, flags)...)}
}
