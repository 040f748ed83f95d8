package targets

import (
	"encoding/json"
	"fmt"
	"os"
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
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// listJVMs runs ps and returns its records by pid.
func listJVMs(t *testing.T, ns *harness.Namespace, args ...string) map[int]record.JVM {
	t.Helper()
	result := ns.Run(t, append([]string{"ps", "--json"}, args...)...)
	check.Equal(t, "exit status of ps", result.Code, 0)
	jvms := map[int]record.JVM{}
	for line := range strings.Lines(result.Stdout) {
		var jvm record.JVM
		harness.Must(t, json.Unmarshal([]byte(line), &jvm))
		if jvm.Type == record.TypeJVM {
			jvms[jvm.PID] = jvm
		}
	}
	return jvms
}

// hasHitUprobe reports whether the kernel has mapped its page for stepping over probes.
func hasHitUprobe(t *testing.T, pid int) bool {
	return strings.Contains(harness.FileText(t, fmt.Sprintf("/proc/%d/maps", pid)), "[uprobes]")
}

func TestPSListsJVMsAndNoArguments(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	start := time.Now()
	options := harness.JarOptions(t, "shop.jar", "--password=swordfish")
	options.Namespace, options.Flags = ns, []string{"-XX:+UseG1GC", "-Dtoken=swordfish"}
	options.Env = []string{"OTEL_SERVICE_NAME=checkout"}
	shop := jdk.Start(t, options)
	plain := jdk.Start(t, harness.Options{Namespace: ns, Flags: harness.TinyFlags})

	jvms := listJVMs(t, ns)
	check.Equal(t, "JVMs", len(jvms), 2)
	got := jvms[shop.OwnPID]
	check.Equal(t, "name", got.Name, "shop.jar")
	check.Equal(t, "service", got.Service, "checkout")
	check.Equal(t, "collector", got.Collector, "G1")
	check.Equal(t, "sources", len(got.Sources), len(record.Capabilities))
	check.Near(t, "start time", got.StartTime.Sub(start), 0, 0, time.Since(start)+time.Second)
	check.Equal(t, "collector", jvms[plain.OwnPID].Collector, "Serial")
	check.Equal(t, "JVMs that match", len(listJVMs(t, ns, "--match", "^sh.p")), 1)

	table := ns.Run(t, "ps").Stdout
	check.Text(t, table, "shop.jar", "Workload", "G1", "Serial", plain.Snapshot().Version)
	recording := ns.Watch(t)
	recording.Ready(shop.OwnPID)
	recording.Stop()
	if strings.Contains(table+recording.Stdout.All(), "swordfish") {
		t.Error("a command-line argument left the process")
	}
}

func TestEveryJVMIncludesLaterOnes(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	options := harness.LoggedOptions(jdk)
	options.Namespace = ns
	early := jdk.Start(t, options)
	watch := ns.Watch(t, "--events", "pause,gc,class")
	watch.Ready(early.OwnPID)
	late := jdk.Start(t, options)
	watch.Ready(late.OwnPID)
	outsider := jdk.Start(t, harness.LoggedOptions(jdk))

	for _, tr := range trial.ExerciseTogether(t, watch, map[int]*harness.JVM{early.OwnPID: early, late.OwnPID: late}, outsider) {
		// The later JVM is seen from its start, so its records hold more classes and pauses than the trial.
		if tr.JVM == early {
			tr.CheckExercise(t)
		} else {
			tr.CheckThreadCPU(t, "exercised-by-the-test")
			tr.CheckCollections(t)
		}
	}
	check.Equal(t, "summaries", len(watch.Records.OfType(record.TypeSummary)), 2)
}

func TestMatchChoosesByName(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	options := harness.JarOptions(t, "shop.jar")
	options.Namespace = ns
	early := jdk.Start(t, options)
	watch := ns.Watch(t, "--match", `shop\.jar`)
	other := jdk.Start(t, harness.Options{Namespace: ns, Args: []string{"shop.jar"}})
	late := jdk.Start(t, options)
	watch.Ready(early.OwnPID, late.OwnPID)
	other.Call("java.lang.System.gc")
	late.Call("java.lang.System.gc")
	records := watch.Stop()
	check.Equal(t, "records of the other JVM", len(records.Of(other.OwnPID)), 0)
	check.Equal(t, "GC pauses of the early JVM", check.Known(t, "gc_count", record.Value(records.Summary(t, early.OwnPID).Pauses).GCCount), 0)
	check.Equal(t, "GC pauses of the late JVM", record.Value(record.Value(records.Summary(t, late.OwnPID).Pauses).GCCount), 1)
}

func TestRunEndsWithItsLastTarget(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	a, b := jdk.Start(t, harness.Options{}), jdk.Start(t, harness.Options{})
	watch := harness.Watch(t, "-p", fmt.Sprint(a.PID, ",", b.PID), "-i", "100ms")
	watch.Ready(a.PID, b.PID)
	a.Finish()
	harness.Await(watch, "the first exit", func(r *record.Exit) bool { return r.PID == a.PID })
	watch.NextSample(b.PID)
	b.Finish()
	records := watch.End()
	for _, pid := range []int{a.PID, b.PID} {
		check.Stream(t, records.Of(pid))
		check.Equal(t, "exit records", len(records.Of(pid).OfType(record.TypeExit)), 1)
	}
}

// Detaching takes the kernel about 100 ms a probe, so the exit is as quick with
// many JVMs as with one only if they share their probes.
func TestManyJVMsShareProbes(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	var pids []int
	stop := func(count int) (links int, summaries, exit time.Duration) {
		for len(pids) < count {
			pids = append(pids, jdk.Start(t, harness.Options{Namespace: ns, Flags: harness.TinyFlags}).OwnPID)
		}
		watch := ns.Watch(t)
		watch.Favour()
		watch.Ready(pids...)
		links = len(harness.BPFObjects(t, watch.PID)["link"])
		start := time.Now()
		watch.Signal(syscall.SIGINT)
		for range count {
			harness.Await(watch, "a summary", func(*record.Summary) bool { return true })
		}
		summaries = time.Since(start)
		watch.End()
		t.Logf("%d JVMs: %d links, summaries after %s, exit after %s", count, links, summaries, time.Since(start))
		return links, summaries, time.Since(start)
	}
	oneLinks, _, oneExit := stop(1)
	links, summaries, exit := stop(20)
	if oneLinks == 0 {
		t.Error("no link was found")
	}
	check.Equal(t, "links with 20 JVMs", links, oneLinks)
	if exit > 2*oneExit+time.Second || summaries > oneExit+time.Second/2 {
		t.Errorf("with one JVM the exit took %s; with 20, the summaries %s and the exit %s", oneExit, summaries, exit)
	}
}

// embedder builds testdata/embed.c and returns the command that makes it run the workload.
func embedder(t *testing.T, jdk harness.JDK) []string {
	t.Helper()
	path, include := filepath.Join(t.TempDir(), "embed"), filepath.Join(jdk.Home, "include")
	harness.Exec(t, testenv.NeedTool(t, "gcc"), "-o", path, "-I", include, "-I", include+"/linux", harness.Testdata("embed.c"), "-ldl")
	return []string{path, jdk.Library, "-Djava.class.path=" + harness.Classes(t)}
}

func TestJVMIsWhatMapsLibjvm(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	script := filepath.Join(t.TempDir(), "java")
	harness.Must(t, os.WriteFile(script, []byte("#!/bin/sh\necho ready; read line\n"), 0o755))
	ns.Spawn(t, exec.Command(script, "-jar", "shop.jar")).Stdout.AwaitLine("ready")
	argv := embedder(t, jdk)
	host := ns.Spawn(t, exec.Command(argv[0], argv[1:]...))
	host.Stdout.AwaitLine("^@waiting")

	// This JVM's samples show that jvmsight has had some seconds to dismiss both.
	clock := jdk.Start(t, harness.Options{Namespace: ns, Flags: harness.TinyFlags})
	watch := ns.Watch(t)
	harness.AwaitSamples(watch, clock.OwnPID, 3)
	check.Equal(t, "JVMs before the library is loaded", len(listJVMs(t, ns)), 1)
	fmt.Fprintln(host.Stdin)
	embedded := harness.Drive(host)
	watch.Ready(embedded.OwnPID)
	embedded.Call("java.lang.System.gc")
	records := watch.Stop()
	check.Equal(t, "summaries", len(records.OfType(record.TypeSummary)), 2)
	check.Equal(t, "GC pauses", record.Value(record.Value(records.Summary(t, embedded.OwnPID).Pauses).GCCount), 1)
}

func TestExecCarriesNothingOver(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	argv := slices.Concat(embedder(t, jdk), jdk.Argv(t, harness.Options{Flags: []string{"-XX:+UseParallelGC"}}))
	host := ns.Spawn(t, exec.Command(argv[0], argv[1:]...))
	host.Stdout.AwaitLine("^@waiting")
	fmt.Fprintln(host.Stdin)
	first := harness.Drive(host)
	checkSuccession(t, ns, first, func() *harness.JVM {
		host.Signal(syscall.SIGUSR1)
		return harness.Drive(host)
	})
}

func TestReusedPIDCarriesNothingOver(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	first := jdk.Start(t, harness.Options{Namespace: ns, Flags: []string{"-XX:+UseSerialGC"}})
	checkSuccession(t, ns, first, func() *harness.JVM {
		first.Signal(syscall.SIGKILL)
		first.Wait()
		// The file is the namespace's own.
		reuse := []string{"sh", "-c", `echo $0 >/proc/sys/kernel/ns_last_pid && "$@"; exit $?`, strconv.Itoa(first.OwnPID - 1)}
		return jdk.Start(t, harness.Options{Namespace: ns, Wrap: reuse, Flags: []string{"-XX:+UseParallelGC"}})
	})
}

// checkSuccession watches a Serial JVM give its pid to a Parallel one.
func checkSuccession(t *testing.T, ns *harness.Namespace, first *harness.JVM, replace func() *harness.JVM) {
	t.Helper()
	pid := first.OwnPID
	watch := ns.Watch(t)
	watch.Ready(pid)
	first.Call("Crew.burn", "of-the-first-jvm", 300)
	first.Call("Faults.threadDumps", 5, 0)
	first.Call("Faults.collect", 3, 0)
	harness.Await(watch, "the last collection", func(gc *record.GC) bool { return gc.Kind == record.GCFull && gc.ID == 3 })
	second := replace()
	if second.OwnPID != pid {
		t.Fatalf("the second JVM has pid %d, not %d", second.OwnPID, pid)
	}
	harness.Await(watch, "the first JVM's exit", func(*record.Exit) bool { return true })
	split := len(watch.Records)
	harness.Await(watch, "the second JVM", func(r *record.JVM) bool { return r.Collector == "Parallel" })
	second.Call("Faults.collect", 1, 0)
	records := watch.Stop()

	for i, life := range []harness.Records{records[:split].Of(pid), records[split:].Of(pid)} {
		check.Stream(t, life)
		summary := life.Summary(t, pid)
		counts := harness.CollectorCounts(summary.Collectors)
		check.Equal(t, "Serial's full collections", counts["MarkSweepCompact"], []int64{3, 0}[i])
		check.Equal(t, "Parallel's full collections", counts["PS MarkSweep"], []int64{0, 1}[i])
		check.Equal(t, "GC pauses", record.Value(record.Value(summary.Pauses).GCCount), []int64{3, 1}[i])
		inherited := slices.ContainsFunc(summary.Threads, func(th record.Thread) bool { return th.Name == "of-the-first-jvm" })
		check.Equal(t, "has the first JVM's thread", inherited, i == 0)
	}
}
