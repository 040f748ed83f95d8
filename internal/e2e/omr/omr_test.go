package omr

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// omrEvents gives a line for each collection and pause, in order.
func omrEvents(records harness.Records) (lines []string) {
	for _, r := range records {
		switch r := r.(type) {
		case *record.GC:
			line := fmt.Sprintf("%s %d %s in %d: %s", r.Collector, r.ID, r.Kind, r.PauseID, r.Cause)
			if r.AllocatedBytes != nil {
				line += fmt.Sprint(", allocated ", *r.AllocatedBytes)
			}
			for _, p := range r.Pools {
				line += fmt.Sprintf(", %s %d>%d/%d", p.Name, p.BeforeBytes, p.AfterBytes, p.CommittedBytes)
			}
			lines = append(lines, line)
		case *record.Pause:
			lines = append(lines, fmt.Sprintf("pause %d %s gc=%t", r.ID, r.Operation, r.GC))
		}
	}
	return lines
}

func omrEqual[T any](t *testing.T, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestOMRCollections(t *testing.T) {
	s := startOMRStandIn(t, exec.Command(omrExecutable(t)))
	watch := s.watch()
	full, emptied := omrHeap(0, 4000), omrHeap(400, 3900)
	emptied.remembered, full.tlhs, full.tlhBytes, full.others, full.otherBytes = 77, 5, 600, 2, 40
	withLOA := omrData{tenureFree: 1000, tenure: 8000, loaEnabled: 1, loaFree: 100, loa: 500, immortalFree: 10, immortal: 30}

	s.do(omrScavenge(full, emptied)...)
	// Two pairs of events in one stop, the second with a retry.
	s.do("acquire", omrFailureStart(omrNewSpace, omrHeap(0, 3900)), "collect 0", omrFailureEnd(omrHeap(10, 3900)),
		omrFailureStart(omrOldSpace|omrNewSpace, omrHeap(10, 3900)), "collect 0", "collect 5", omrFailureEnd(omrHeap(500, 7000)), "release")
	// A scavenge that percolates without running, and one that was aborted.
	for _, code := range []string{"6", "11"} {
		s.do("acquire", omrFailureStart(omrNewSpace, omrHeap(0, 7000)), "collect 0", "collect "+code, omrFailureEnd(omrHeap(500, 7000)), "release")
	}
	// The heap grows instead of being collected.
	s.do("acquire", omrFailureStart(omrOldSpace, omrHeap(400, 7000)), omrFailureEnd(omrHeap(400, 7000)), "release")
	// The concurrent event as it is, and as it was until late 2020.
	for _, start := range []omrCall{{22, 22, 32, 24, 9, 0, omrHeap(300, 7000)}, {22, 22, 24, 32, 123456, 0, omrHeap(300, 7000)}} {
		s.do("acquire", start.String(), "collect 0", omrCall{23, 23, 40, 0, 0, 0, omrHeap(300, 7000)}.String(), "release")
	}
	s.do("acquire", omrCall{6, 6, 32, 0, 0, 0, omrHeap(200, 7000)}.String(), omrCall{7, 7, 32, 0, 0, 0, omrHeap(900, 7000)}.String(), "release")
	s.do("acquire", omrSystemStart(withLOA), "collect 3", omrSystemEnd(withLOA), "release")
	records := watch.Stop()

	omrEqual(t, "events", []string{
		"scavenge 1 young in 1: allocation failure, nursery 1000>600/1000, tenure 4000>4100/8000",
		"pause 1 AllocationFailure gc=true",
		"scavenge 2 young in 2: allocation failure, allocated 400, nursery 1000>990/1000, tenure 4100>4100/8000",
		"global 1 full in 2: allocation failure, allocated 0",
		"global 2 full in 2: allocation failure (aggressive), allocated 0, nursery 990>500/1000, tenure 4100>1000/8000",
		"pause 2 AllocationFailure gc=true",
		"global 3 full in 3: percolate, allocated 500, nursery 1000>500/1000, tenure 1000>1000/8000",
		"pause 3 AllocationFailure gc=true",
		"scavenge 3 young in 4: allocation failure, allocated 500",
		"global 4 full in 4: percolate (aborted scavenge), allocated 0, nursery 1000>500/1000, tenure 1000>1000/8000",
		"pause 4 AllocationFailure gc=true",
		"pause 5 ExclusiveAccess gc=false",
		"global 5 full in 6: concurrent mark complete, allocated 200, nursery 700>700/1000, tenure 1000>1000/8000",
		"pause 6 ConcurrentCollection gc=true",
		"global 6 full in 7: concurrent mark complete, allocated 0, nursery 700>700/1000, tenure 1000>1000/8000",
		"pause 7 ConcurrentCollection gc=true",
		"increment 1 young in 8: allocation taxation, allocated 100, nursery 800>100/1000, tenure 1000>1000/8000",
		"pause 8 Increment gc=true",
		"global 7 full in 9: explicit, allocated 5900, tenure 6600>6600/7500, loa 400>400/500, immortal 20>20/30",
		"pause 9 SystemGC gc=true",
	}, omrEvents(records))

	gcs := harness.All[*record.GC](records)
	omrEqual(t, "remembered set", new(int64(77)), gcs[0].RememberedSet)
	omrEqual(t, "TLH counts", &record.TLAB{Bytes: new(int64(600)), Refills: new(int64(5)), OutsideCount: new(int64(2)), OutsideBytes: new(int64(40))}, gcs[0].TLAB)
	omrEqual(t, "TLH counts that were not filled in", nil, gcs[1].TLAB)

	summary := records.Summary(t, s.PID)
	omrEqual(t, "collectors", []record.Collector{
		{Name: "global", Kind: record.GCFull, Count: 7}, {Name: "increment", Kind: record.GCYoung, Count: 1}, {Name: "scavenge", Kind: record.GCYoung, Count: 3},
	}, summary.Collectors, cmpopts.IgnoreFields(record.Collector{}, "Total"), cmpopts.SortSlices(func(a, b record.Collector) bool { return a.Name < b.Name }))
	omrEqual(t, "pauses, those for GC, bytes allocated and used, lost", []int64{9, 8, 7600, 7020, 0}, []int64{
		summary.Pauses.Count, record.Value(summary.Pauses.GCCount), record.Value(summary.Heap.AllocatedBytes), record.Value(summary.Heap.UsedBytes), summary.Lost,
	})
	omrEqual(t, "totals since a start that was not seen", nil, summary.SinceStart.Collectors)
	omrEqual(t, "runtime", "omr", records.JVM(t, s.PID).Runtime)
}

func TestOMRPauseSaysHowThreadsStopped(t *testing.T) {
	for name, flags := range map[string][]string{"whole": nil, "listeners only": {"-DLISTENERS_ONLY"}} {
		t.Run(name, func(t *testing.T) {
			s := startOMRStandIn(t, exec.Command(omrExecutable(t, flags...)))
			straggler := s.do("thread straggler")
			watch := s.watch()
			// The same stop, on a clock of nanoseconds and on one of microseconds.
			for oldClock, tick := range []uint64{1, 1000} {
				d := omrHeap(0, 4000)
				d.exclusive, d.meanIdle, d.halted, d.beaten = 3_000_000/tick, 2_000_000/tick, 4, 1
				s.do("acquire", "work 3000", omrCall{35, 35, 32, 40, omrNewSpace, uint64(oldClock), d}.String(), "collect 0", "work 5000", omrFailureEnd(d), "release")
			}
			s.do(omrScavenge(omrHeap(0, 4000), omrHeap(0, 4000))...)
			s.Finish()

			pauses := harness.All[*record.Pause](watch.End())
			if len(pauses) != 3 {
				t.Fatalf("%d pauses, want 3", len(pauses))
			}
			for _, p := range pauses[:2] {
				omrEqual(t, "pause", &record.Pause{
					Operation: "AllocationFailure", GC: true, Cause: "allocation failure", Sync: new(3 * time.Millisecond),
					MeanIdle: new(2 * time.Millisecond), HaltedThreads: new(4), Beaten: new(true),
					RequestedBy: &record.ThreadRef{TID: s.PID, Name: "stand-in"},
					LastThread:  &record.LastThread{ThreadRef: record.ThreadRef{TID: straggler, Name: "straggler"}, Delay: new(3 * time.Millisecond)},
				}, p, cmpopts.IgnoreFields(record.Pause{}, "Meta", "ID", "Duration", "CPU", "Wait", "Throttled"))
				if p.Duration < 8*time.Millisecond {
					t.Errorf("a pause of at least 8 ms took %s", p.Duration)
				}
			}
			omrEqual(t, "the last thread when none halted", nil, pauses[2].LastThread)
		})
	}
}

func TestOMRMalformedEvents(t *testing.T) {
	good, overfull, loaBeyondTenure, tooManyHalted := omrHeap(0, 4000), omrHeap(1001, 4000), omrHeap(0, 4000), omrHeap(0, 4000)
	loaBeyondTenure.loaEnabled, loaBeyondTenure.loa, tooManyHalted.halted = 1, 9000, 1<<40
	start, end := omrFailureStart(omrNewSpace, good), omrFailureEnd(good)
	malformed := [][2]string{
		{omrFailureStart(omrNewSpace, overfull), end},
		{omrCall{35, 37, 32, 0, 0, 0, good}.String(), end},
		{omrCall{35, 35, 40, 0, 0, 0, good}.String(), end},
		{omrCall{35, 35, 0, 32, 1 << 46, 0, good}.String(), end},
		{omrFailureStart(omrNewSpace, omrData{}), end},
		{omrFailureStart(omrNewSpace, loaBeyondTenure), end},
		{omrFailureStart(omrNewSpace, tooManyHalted), end},
		{start, omrFailureEnd(overfull)},
		{start, omrCall{36, 35, 40, 0, 0, 0, good}.String()},
		{start, omrSystemEnd(good)},
	}
	s := startOMRStandIn(t, exec.Command(omrExecutable(t)))
	watch := s.watch("-i", "100ms")
	for _, pair := range malformed {
		s.do("acquire", pair[0], "collect 0", pair[1], "release")
	}
	jvm := harness.Await(watch, "the reason", func(j *record.JVM) bool { return j.Unavailable[record.CapGC] != "" })
	if !strings.Contains(jvm.Unavailable[record.CapGC], "sizes are impossible") || jvm.Sources[record.CapGC] != "" || jvm.Sources[record.CapPauses] == "" {
		t.Errorf("sources %v, unavailable %v", jvm.Sources, jvm.Unavailable)
	}
	if sample := watch.NextSample(s.PID); sample.Collectors != nil || sample.Heap != nil || sample.Memory == nil {
		t.Errorf("collectors %v, heap %v, memory %v", sample.Collectors, sample.Heap, sample.Memory)
	}

	s.do(omrScavenge(good, good)...)
	records := watch.Stop()
	summary := records.Summary(t, s.PID)
	omrEqual(t, "collections, pauses and lost", []int64{1, int64(len(malformed) + 1), int64(len(malformed))},
		[]int64{int64(len(harness.All[*record.GC](records))), summary.Pauses.Count, summary.Lost})
	omrEqual(t, "the source once an event fits", record.SourceSymbols, records.JVM(t, s.PID).Sources[record.CapGC])
}

func TestOMRPausesAreUnknownIfOnlyMalformedEventsCouldTell(t *testing.T) {
	s := startOMRStandIn(t, exec.Command(omrExecutable(t, "-DLISTENERS_ONLY")))
	watch := s.watch("-i", "100ms")
	s.do(omrScavenge(omrData{}, omrData{})...)
	harness.Await(watch, "the reason", func(j *record.JVM) bool { return j.Sources[record.CapPauses] == "" })
	omrEqual(t, "pauses", nil, watch.NextSample(s.PID).Pauses)
}

func TestOMRLibraryIsFoundAndNotTakenForHotSpot(t *testing.T) {
	java, namespace := omrWithLibraries(t), harness.NewNamespace(t)
	s := omrStandIn{namespace.Spawn(t, exec.Command(java, "-cp", "lib", "-Xgcpolicy:optthruput", "shop.Main", "secret")), t}
	pid := s.do("pid")
	// A program that only links the collector has to be named.
	omrStandIn{namespace.Spawn(t, exec.Command(omrExecutable(t))), t}.do("pid")
	watch := namespace.Watch(t, "--events", "all")
	watch.Ready(pid)

	roles := map[string]record.Role{
		"GC Worker": record.RoleGC, "Concurrent Mark Helper": record.RoleGC, "JIT Compilation Thread-000": record.RoleJIT,
		"Signal Reporter": record.RoleVM, "JITTER": record.RoleApplication,
	}
	tids := map[int]string{}
	for name := range maps.Keys(roles) {
		tids[s.do("thread "+name)] = name
	}
	long := "shop/" + strings.Repeat("Long", 100)
	s.do("class java/lang/Größe", "class "+long, "cold-class shop/Cached", "bad-class shop/Not")
	s.do("class [L", "class int", "class shop/Main$$Lambda/0x00000000a1b2c3d4")
	s.do(omrScavenge(omrHeap(0, 4000), omrHeap(400, 4000))...)
	records := watch.Stop()

	jvm, summary := records.JVM(t, pid), records.Summary(t, pid)
	omrEqual(t, "identity", []string{"openj9", "shop.Main", "optthruput"}, []string{jvm.Runtime, jvm.Name, jvm.Collector})
	omrEqual(t, "JVMs", 1, len(harness.All[*record.Summary](records)))
	omrEqual(t, "collections", 1, len(harness.All[*record.GC](records)))
	var classes []string
	for _, class := range harness.All[*record.Class](records) {
		classes = append(classes, class.Name)
	}
	omrEqual(t, "classes", []string{"java.lang.Größe", strings.ReplaceAll(long, "/", "."), "shop.Cached", "shop.Main$$Lambda/0x00000000a1b2c3d4"}, classes)
	omrEqual(t, "loaded and lost", []int64{6, 1}, []int64{summary.Classes.Loaded, summary.Lost})
	got := map[string]record.Role{}
	for _, thread := range summary.Threads {
		if name, ok := tids[thread.TID]; ok && thread.CPU >= 19*time.Millisecond {
			got[name] = thread.Role
		}
	}
	omrEqual(t, "roles of threads that worked for 20 ms", roles, got)
}

func TestOMRLibjvmAloneIsNotHotSpot(t *testing.T) {
	cmd := exec.Command("cat")
	cmd.Env = []string{"LD_PRELOAD=" + omrCompile(t, t.TempDir(), "libjvm.so", "-shared", "-fPIC", "testdata/libjvm.c")}
	p := harness.Spawn(t, cmd)
	fmt.Fprintln(p.Stdin, "started")
	p.Stdout.AwaitLine("started")
	if result := harness.Run(t, "ps", "-p", strconv.Itoa(p.PID)); result.Code != 1 || !strings.Contains(result.Stderr, "not a JVM") {
		t.Errorf("%+v", result)
	}
}

func TestOMRStrippedLibraryKeepsTheRest(t *testing.T) {
	s := startOMRStandIn(t, exec.Command(omrWithLibraries(t, "-s")))
	watch := s.watch()
	s.do("thread GC Worker")
	s.do(omrScavenge(omrHeap(0, 4000), omrHeap(400, 4000))...)
	records := watch.Stop()
	jvm, summary := records.JVM(t, s.PID), records.Summary(t, s.PID)
	omrEqual(t, "reason", "libj9gc29.so has no symbol table", jvm.Unavailable[record.CapGC])
	omrEqual(t, "sources", map[record.Capability]record.Source{record.CapCPU: record.SourceScheduler, record.CapStacks: record.SourceSamples}, jvm.Sources)
	if summary.Pauses != nil || summary.Collectors != nil || summary.CPU.Roles.GC < 19*time.Millisecond || summary.Memory == nil {
		t.Errorf("%+v", summary.Period)
	}
}

func TestOMRLaunchedProgramIsSeenFromItsStart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "omr.jsonl")
	cmd := harness.Command(t, "record", "-o", path, "--", omrExecutable(t))
	cmd.Stdin = strings.NewReader(strings.Join(slices.Repeat(omrScavenge(omrHeap(0, 4000), omrHeap(400, 4000)), 50), "\n") + "\n")
	omrEqual(t, "exit status", 0, harness.Spawn(t, cmd).Wait())
	records := harness.ParseFile(t, path)
	omrEqual(t, "collections", 50, len(harness.All[*record.GC](records)))
	samples := harness.All[*record.Sample](records)
	omrEqual(t, "heap in use in the last sample", new(int64(600+4000)), samples[len(samples)-1].Heap.UsedBytes)
	if report := harness.Run(t, "report", path).Stdout; !strings.Contains(report, "omr, gencon") || !strings.Contains(report, "scavenge") {
		t.Errorf("report:\n%s", report)
	}
}
