package pools_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/record"
)

func readOnce(jvm *vm.JVM) (*record.Heap, error) {
	r, err := pools.New(jvm, jvm.Counters())
	if err != nil {
		return nil, err
	}
	return r.Read()
}

// record ends the JVM. It returns its memory, and what its MXBeans said of that.
func (j *target) record(t *testing.T) (recording *vmtest.Recording, want *record.Heap) {
	defer j.Finish()
	var got *record.Heap
	for range 200 {
		want = j.ask(t, "")
		recording = vmtest.Record(t, j.PID, func(jvm *vm.JVM) {
			_, _ = pools.New(jvm, nil) // CMS reads more without counters.
			got, _ = readOnce(jvm)
		})
		if cmp.Equal(want, got, anyOrder) {
			break
		}
	}
	return recording, want
}

// Without any one field, the heap is unavailable by name or no figure is wrong.
func testRecording(t *testing.T, j *target) {
	recording, want := j.record(t)
	got, err := readOnce(recording.Open(t))
	harness.Must(t, err)
	if diff := cmp.Diff(want, got, anyOrder); diff != "" {
		t.Fatalf("-MXBeans +recorded:\n%s", diff)
	}
	for _, name := range recording.Declared(t) {
		got, err := readOnce(recording.Without(name).Open(t))
		if errors.As(err, new(vm.MissingError)) {
			continue
		}
		if err != nil {
			t.Errorf("without %s: %v", name, err)
			continue
		}
		expected := *want
		expected.Pools = slices.DeleteFunc(slices.Clone(want.Pools), func(p record.HeapPool) bool {
			return p.Type == record.PoolNonHeap && !slices.ContainsFunc(got.Pools, func(q record.HeapPool) bool { return q.Name == p.Name })
		})
		// Without its symbols the metaspace is as of the last collection, which has a test of its own.
		if strings.Contains(strings.ToLower(name), "metaspace") && j.counters != nil {
			continue
		}
		if diff := cmp.Diff(&expected, got, anyOrder); diff != "" {
			t.Errorf("without %s: -MXBeans +ours:\n%s", name, diff)
		}
	}
}

// epsilon describes a JVM with a heap of 1,000 bytes, and nothing else.
func epsilon() *vmtest.Image {
	m := vmtest.New()
	m.Flag("UseEpsilonGC", "bool", 1)
	m.Static("Universe::_collectedHeap", "CollectedHeap*", m.Words(m.Words(5000, 5100, 5400), 5000, 6000))
	for name, offset := range map[string]uint64{
		"EpsilonHeap::_space": 0, "EpsilonHeap::_virtual_space": 8, "VirtualSpace::_low_boundary": 0, "VirtualSpace::_high_boundary": 8,
		"ContiguousSpace::_bottom": 0, "ContiguousSpace::_top": 8, "ContiguousSpace::_end": 16,
	} {
		m.Field(name, "void*", offset)
	}
	return m
}

func TestAMissingFieldIsNamed(t *testing.T) {
	for _, name := range []string{"nothing", "Universe::_collectedHeap", "ContiguousSpace::_bottom", "VirtualSpace::_low_boundary"} {
		m := epsilon()
		m.Remove(name)
		jvm, err := m.Open()
		harness.Must(t, err)
		r, err := pools.New(jvm, nil)
		if name != "nothing" {
			if err == nil || !strings.HasSuffix(err.Error(), "does not describe "+name) {
				t.Errorf("without %s: %v", name, err)
			}
			continue
		}
		harness.Must(t, err)
		got, err := r.Read()
		harness.Must(t, err)
		want := []record.HeapPool{{Name: "Epsilon Heap", Type: record.PoolHeap, UsedBytes: 100, CommittedBytes: new(int64(400)), MaxBytes: new(int64(1000))}}
		if diff := cmp.Diff(want, got.Pools); diff != "" {
			t.Error(diff)
		}
	}
}
