package heapwalk

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/record"
)

const carts = 500

var cartHolders = Options{Holders: "Shop$Cart"}

// recordShop returns the memory of a JVM that has ended, and its own count of the shop's classes.
func recordShop(t *testing.T, jdk harness.JDK, flags ...string) (*vmtest.Recording, map[string]record.ClassCount) {
	jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xmx64m", "-Xint"}, flags...)})
	defer jvm.Finish()
	jvm.Call("Shop.stock", carts)
	counts := harness.ShopClasses(slices.Collect(maps.Values(jdk.ClassHistogram(t, jvm.PID))))
	return vmtest.Record(t, jvm.PID, func(jvm *vm.JVM) { _, _ = Walk(t.Context(), jvm, cartHolders) }), counts
}

func TestJDKRecordedHeapEqualsClassHistogram(t *testing.T) {
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		for _, collector := range []string{"Serial", "Parallel", "G1"} {
			t.Run(collector, func(t *testing.T) {
				recording, want := recordShop(t, jdk, "-XX:+Use"+collector+"GC")
				got, err := Walk(t.Context(), recording.Open(t), cartHolders)
				harness.Must(t, err)
				if diff := cmp.Diff(want, harness.ShopClasses(got.Histogram)); diff != "" || want["Shop$Cart"].Instances != carts || got.Estimate != "" {
					t.Errorf("estimate %q; -jcmd +ours:\n%s", got.Estimate, diff)
				}
				if len(got.Holders) != 1 || strings.Join(got.Holders[0].Path, " → ") != harness.CartChain || got.Holders[0].Instances != carts {
					t.Errorf("holders: %+v", got.Holders)
				}
				if collector == "G1" {
					testWithoutEachField(t, recording, got)
				}
			})
		}
	})
}

// Without any one field the walk fails by name, says which roots it lost, or is the same.
func testWithoutEachField(t *testing.T, recording *vmtest.Recording, want *Result) {
	for _, name := range recording.Declared(t) {
		got, err := Walk(t.Context(), recording.Without(name).Open(t), cartHolders)
		switch {
		case errors.As(err, new(vm.MissingError)):
		case err != nil:
			t.Errorf("without %s: %v", name, err)
		case len(got.Uncovered) == len(want.Uncovered) && !cmp.Equal(want, got):
			t.Errorf("without %s:\n%s", name, cmp.Diff(want, got))
		}
	}
	for _, name := range []string{"Klass::_super", "InstanceKlass::_itable_len", "ClassLoaderData::_next", "JavaThread::_threadObj", "Thread::_tlab"} {
		_, err := Walk(t.Context(), recording.Without(name).Open(t), cartHolders)
		if err == nil || !strings.HasSuffix(err.Error(), "does not describe "+name) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

// circular makes the first class loader its own successor.
type circular struct {
	*vmtest.Recording
	link, first uint64
}

func (c circular) ReadAt(p []byte, addr int64) (int, error) {
	if uint64(addr) == c.link {
		return len(binary.LittleEndian.AppendUint64(p[:0], c.first)), nil
	}
	return c.Recording.ReadAt(p, addr)
}

func TestACircularListOfLoadersEndsTheWalk(t *testing.T) {
	recording, _ := recordShop(t, harness.DefaultJDK(t), "-XX:+UseSerialGC")
	jvm := recording.Open(t)
	r := jvm.Reader()
	first := uint64(slices.Collect(r.Loaders())[0])
	jvm.Memory = circular{recording, first + r.Offset(vm.LoaderDataNext), first}
	if _, err := Walk(t.Context(), jvm, Options{}); !errors.Is(err, errRootsTooLong) {
		t.Errorf("got %v", err)
	}
}
