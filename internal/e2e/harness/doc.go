// Package harness runs the jvmsight binary against real JVMs, for the tests in
// internal/e2e. Whatever it starts ends with the test, every wait is for a
// signal and has a time-out, and every failure fails the test that it was given.
//
//	func TestThreadDumps(t *testing.T) {
//		harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
//			jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
//			watch := jvm.Watch("--events", "pause") // returns at the jvm record
//			jvm.Call("Faults.threadDumps", 20, 0)   // returns when Java does
//			records := watch.Stop()
//			pauses := harness.All[*record.Pause](records)
//			summary := records.Summary(t, jvm.PID)
//			oracle := jvm.Snapshot()                // what the MXBeans say
//		})
//	}
//
// A JVM runs testdata/Workload.java, which calls any public static method of
// any class in testdata on request and returns its result as JSON (see
// [JVM.Call] and [Ask]). A new workload is one more file of Java 8 source there.
// Faults.java plants each fault that jvmsight diagnoses, and [JVM.PlantFaults]
// plants the usual ones at once.
//
// [Run] runs a jvmsight command to its end, [Spawn] starts any long-running
// program, and [Watch] reads records as they come. A test that watches every JVM,
// or selects by name, does so in a [Namespace], where it sees only its own.
//
// A test's package decides which make targets run it; docs/development.md lists
// them. One that loops over the JDKs belongs in internal/e2e/jvm. The packages
// below this one hold assertions (check), comparisons with a JVM's own figures
// (trial), and the readers of each output (browser, jfrtool, scrape).
//
// Tests pass beside a busy neighbour. Workloads measure their work in CPU time, and
// a process whose figures depend on getting a CPU calls [Process.Favour].
//
// The environment:
//
//	JVMSIGHT_BIN      the binary; by default it is built once
//	JVMSIGHT_JDKS     JDK homes, separated by colons; by default that of java on PATH
//	JVMSIGHT_CLASSES  testdata/*.java, compiled for Java 8; by default they are compiled once
//	JVMSIGHT_SLOW=1   stretches time-outs, for an emulated machine
//	CI=true           a test that cannot run fails instead of skipping
package harness
