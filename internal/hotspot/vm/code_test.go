package vm_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
)

func appendUnsigned5(b []byte, value, excluded uint32) []byte {
	low := 192 - excluded
	for n := 0; value >= low && n < 4; n, value = n+1, (value-low)/64 {
		b = append(b, byte(192+(value-low)%64))
	}
	return append(b, byte(value+excluded))
}

func TestUnsigned5ReadsWhatIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, excluded := rapid.SliceOf(rapid.Uint32()).Draw(t, "values"), rapid.Uint32Range(0, 1).Draw(t, "excluded")
		u := vm.Unsigned5{Excluded: excluded}
		for _, value := range values {
			u.Rest = appendUnsigned5(u.Rest, value, excluded)
		}
		for _, want := range values {
			if got := u.Next(); got != want || u.Failed {
				t.Fatalf("got %d, failed %t; want %d", got, u.Failed, want)
			}
		}
		if got := u.Next(); got != 0 || !u.Failed {
			t.Fatalf("past the end it gave %d", got)
		}
	})
}

const (
	segmentSize = 64
	// The code heap of compiledCode has a free segment, a method of 8 and another free one.
	segments  = 10
	codeStart = segmentSize + 16 + 256
)

// compiledCode lays out Shop.checkout as JDK 8 does, with Cart.sum inlined at 8 bytes
// into its code, a scope of its own at 16 and none at 24. It returns the code heap's start.
func compiledCode() (m *vmtest.Image, heap uint64) {
	m = vmtest.New()
	for i, name := range []string{
		"CodeBlob::_name", "nmethod::_method", "CodeBlob::_code_offset", "nmethod::_scopes_pcs_offset", "nmethod::_dependencies_offset",
		"nmethod::_scopes_data_offset", "nmethod::_metadata_offset",
	} {
		m.Field(name, "size_t", 8*uint64(i))
	}
	for name, offset := range map[string]uint64{
		"CodeHeap::_memory": 0, "CodeHeap::_segmap": 16, "CodeHeap::_log2_segment_size": 24, "VirtualSpace::_low_boundary": 0, "VirtualSpace::_high_boundary": 8,
		"Method::_constMethod": 0, "ConstMethod::_constants": 0, "ConstMethod::_name_index": 8, "ConstantPool::_pool_holder": 0,
	} {
		m.Field(name, "size_t", offset)
	}
	m.Field("CodeBlob::_size", "size_t", 16) // The same as the code's offset, which is all that these tests need.
	m.Field("PcDesc::_pc_offset", "int", 0)
	m.Field("PcDesc::_scope_decode_offset", "int", 4)
	m.Size("PcDesc", 8)
	m.Size("HeapBlock", 16)
	m.Size("ConstantPool", 8)
	method := func(class, name string) uint64 {
		return m.Words(m.Words(m.Words(m.Klass(class, 16), 0, m.NewSymbol(name)), 1))
	}
	checkout, sum, kind := method("app/Shop", "checkout"), method("app/Cart", "sum"), m.CString("nmethod")

	blob := make([]byte, 8*segmentSize-16)
	for i, word := range []uint64{
		kind, checkout, 256, 56, 88, 88, 96,
		1<<32 - 1, 3<<32 | 8, 1<<32 | 16, 24, // PcDescs
		2<<32 | 1<<24 | 1<<16, // scopes
		checkout, sum,
	} {
		binary.LittleEndian.PutUint64(blob[8*i:], word)
	}
	heap = m.Bytes(slices.Concat(make([]byte, segmentSize+16), blob, make([]byte, segmentSize)))
	segmentMap := m.Bytes([]byte{0xff, 0, 1, 2, 3, 1, 2, 3, 4, 0xff})
	m.Static("CodeCache::_heap", "CodeHeap*", m.Words(heap, heap+segments*segmentSize, segmentMap, 6))
	return m, heap
}

func TestCodeCacheNamesTheInnermostMethod(t *testing.T) {
	m, heap := compiledCode()
	for offset, want := range map[uint64]string{8: "app.Cart.sum", 16: "app.Shop.checkout", 12: "", 24: "", 100: ""} {
		r, pc := reader(t, m), heap+codeStart+offset
		code := r.CodeCache().BlobAt(r, pc).NMethod(r)
		if outer, got := code.Method(r).Name(r), code.MethodAt(r, pc).Name(r); outer != "app.Shop.checkout" || got != want {
			t.Errorf("at %d: %q in %q, want %q", offset, got, outer, want)
		}
	}
	for _, pc := range []uint64{heap - 1, heap, heap + (segments-1)*segmentSize, heap + segments*segmentSize} {
		r := reader(t, m)
		if blob := r.CodeCache().BlobAt(r, pc); blob != 0 || r.Err() != nil {
			t.Errorf("%d bytes into the heap there is code, %v", int64(pc-heap), r.Err())
		}
	}
}

// FuzzCodeCache damages the code and the segment map, and leaves the methods whole.
func FuzzCodeCache(f *testing.F) {
	f.Add(uint16(0), []byte{}, uint16(codeStart+8))
	f.Add(uint16(segments*segmentSize+3), []byte{9, 0xfe, 0}, uint16(codeStart+16))
	f.Fuzz(func(t *testing.T, at uint16, with []byte, offset uint16) {
		const size = segments*segmentSize + segments
		m, heap := compiledCode()
		counted := &countingMemory{Image: m}
		r, pc := reader(t, m).ReaderOf(counted), heap+uint64(offset)
		cache := r.CodeCache()
		start := uint64(at) % size
		m.Put(heap+start, with[:min(uint64(len(with)), size-start)])

		blob := uint64(cache.BlobAt(r, pc))
		if blob != 0 && (blob < heap+16 || blob > pc+16 || (blob-heap)%segmentSize != 16 || offset >= segments*segmentSize) {
			t.Fatalf("the code at %d starts at %d", offset, int64(blob-heap))
		}
		name := vm.CodeBlob(blob).NMethod(r).MethodAt(r, pc).Name(r)
		if name != "" && name != "app.Cart.sum" && name != "app.Shop.checkout" {
			t.Errorf("invented the method %q", name)
		}
		if len(with) == 0 && (name == "app.Cart.sum") != (offset == codeStart+8) {
			t.Errorf("%q is at %d of undamaged code", name, offset)
		}
		if counted.reads > 100 {
			t.Errorf("%d reads", counted.reads)
		}
	})
}
