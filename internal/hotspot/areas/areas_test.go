package areas_test

import (
	"slices"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/hotspot/areas"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/resident"
)

func TestMain(m *testing.M) { harness.Main(m) }

func sizes(found []resident.Area) (bytes, count map[resident.Category]uint64) {
	bytes, count = map[resident.Category]uint64{}, map[resident.Category]uint64{}
	for _, a := range found {
		bytes[a.Category] += a.End - a.Start
		count[a.Category]++
	}
	return bytes, count
}

func TestJDKAreasAreWhatTheFlagsReserved(t *testing.T) {
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		flags := []string{"-XX:+UseSerialGC", "-Xshare:off", "-Xmx64m", "-XX:ReservedCodeCacheSize=48m", "-XX:CompressedClassSpaceSize=32m"}
		if jdk.Version > 8 {
			flags = append(flags, "-XX:+SegmentedCodeCache", "-XX:-UseDynamicNumberOfCompilerThreads")
		}
		jvm := jdk.Start(t, harness.Options{Flags: flags})
		recording := vmtest.Record(t, jvm.PID, func(jvm *vm.JVM) { areas.Find(jvm) })
		// The launcher's thread is not the JVM's. JDK 8 does not list its VM thread and its periodic one.
		threads := uint64(len(harness.TaskIDs(t, jvm.PID))) - 1
		if jdk.Version == 8 {
			threads -= 2
		}
		jvm.Finish()

		found, missing := areas.Find(recording.Open(t))
		bytes, count := sizes(found)
		if len(missing) > 0 || bytes[resident.JavaHeap] != 64<<20 || bytes[resident.CodeCache] != 48<<20 || bytes[resident.ClassSpace] != 32<<20 ||
			bytes[resident.Metadata] == 0 || count[resident.Stacks] != threads {
			t.Fatalf("found %v bytes and %d stacks of %d; missing: %q", bytes, count[resident.Stacks], threads, missing)
		}
		testWithoutEachField(t, recording, found)
	})
}

// Without any one field no area is wrong, and a category that is lost is named.
func testWithoutEachField(t *testing.T, recording *vmtest.Recording, all []resident.Area) {
	lost := map[string]bool{}
	_, want := sizes(all)
	for _, name := range recording.Declared(t) {
		found, missing := areas.Find(recording.Without(name).Open(t))
		if i := slices.IndexFunc(found, func(a resident.Area) bool { return !slices.Contains(all, a) }); i >= 0 {
			t.Errorf("without %s, found %+v", name, found[i])
		}
		_, got := sizes(found)
		for category := range want {
			if got[category] == 0 && !slices.Contains(missing, category.Name) {
				t.Errorf("without %s, %v is lost, and missing are %q", name, category, missing)
			}
		}
		for _, category := range missing {
			lost[category] = true
		}
	}
	if len(lost) != 4 {
		t.Errorf("only %v were ever lost", lost)
	}
}
