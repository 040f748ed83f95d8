package hotspot

import (
	"encoding/binary"
	"io"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/kernel"
	"jvmsight/internal/remote"
)

const (
	maxCodeHeaps   = 8
	maxSegmentHops = 1 << 12
	maxPcDescBytes = 1 << 20
	pcDescSize     = 16
	freeSegment    = 0xff
)

// codeCache turns addresses in generated code into Java methods.
type codeCache struct {
	mem     io.ReaderAt
	objects *oops.Decoder
	layout  *kernel.BPFHotspotLayout
	heaps   []codeHeap
	offsets map[string]uint64 // of those nmethodFields that this JVM has
	header  uint64            // of a block in a heap
	// excluded is 1 where compressed integers never contain a zero byte (JDK 20 on).
	excluded uint32
	known    map[[3]uint64]string
}

type codeHeap struct {
	low, high, segments uint64
	shift               uint32
}

var nmethodFields = []string{
	"CodeBlob::_name", "CodeBlob::_code_begin", "CodeBlob::_code_offset", "CodeBlob::_mutable_data", "CodeBlob::_relocation_size",
	"CompiledMethod::_method", "CompiledMethod::_scopes_data_begin", "nmethod::_method", "nmethod::_immutable_data",
	"nmethod::_scopes_pcs_offset", "nmethod::_scopes_data_offset", "nmethod::_dependencies_offset", "nmethod::_metadata_offset",
}

func newCodeCache(r *remote.Reader, j *JVM) *codeCache {
	f := fields{table: j.table}
	c := &codeCache{mem: j.mem, objects: j.objects, layout: &j.layout, offsets: map[string]uint64{}, header: uint64(f.size("HeapBlock")), known: map[[3]uint64]string{}}
	for _, name := range nmethodFields {
		if offset, ok := j.table.Offset(name); ok {
			c.offsets[name] = offset
		}
	}
	if _, ok := j.table.Offset("InstanceKlass::_fieldinfo_stream"); ok {
		c.excluded = 1
	}
	var heaps []uint64
	if single, ok := j.table.Static("CodeCache::_heap"); ok {
		heaps = []uint64{r.U64(single)}
	} else if list, ok := j.table.Static("CodeCache::_heaps"); ok {
		heaps = readArray(r, j.table, r.U64(list), maxCodeHeaps)
	}
	for _, heap := range heaps {
		memory, low := heap+uint64(f.offset("CodeHeap::_memory")), uint64(f.offset("VirtualSpace::_low_boundary"))
		c.heaps = append(c.heaps, codeHeap{
			low:      r.U64(memory + low),
			high:     r.U64(memory + uint64(f.offset("VirtualSpace::_high_boundary"))),
			segments: r.U64(heap + uint64(f.offset("CodeHeap::_segmap")) + low),
			shift:    r.U32(heap + uint64(f.offset("CodeHeap::_log2_segment_size"))),
		})
	}
	if f.err != nil || r.Err() != nil || j.objects == nil {
		return nil
	}
	return c
}

// stoppedIn returns the method in which the last thread of a pause stopped, or "".
func (c *codeCache) stoppedIn(p *kernel.BPFPause) string {
	if c == nil {
		return ""
	}
	key := [3]uint64{p.LastFramePc, p.LastPollPc, p.LastFrameMethod}
	name, ok := c.known[key]
	if ok {
		return name
	}
	r := remote.New(c.mem)
	switch _, kind := c.blobAt(r, p.LastFramePc); kind {
	case "SafepointBlob":
		// Only then is the saved pc that of this poll, and not of an earlier one.
		name = c.compiledAt(r, p.LastPollPc)
	case "Interpreter":
		name = c.methodName(r, p.LastFrameMethod)
	default:
		name = c.compiledAt(r, p.LastFramePc)
	}
	c.known[key] = name
	return name
}

// blobAt follows the segment map, in which each byte leads back towards the start of a block.
func (c *codeCache) blobAt(r *remote.Reader, pc uint64) (blob uint64, name string) {
	for _, heap := range c.heaps {
		if pc < heap.low || pc >= heap.high {
			continue
		}
		segment := (pc - heap.low) >> heap.shift
		for range maxSegmentHops {
			switch back := r.U8(heap.segments + segment); back {
			case freeSegment:
				return 0, ""
			case 0:
				blob = heap.low + segment<<heap.shift + c.header
				return blob, r.CString(r.U64(blob+c.offsets["CodeBlob::_name"]), 32)
			default:
				segment -= uint64(back)
			}
		}
	}
	return 0, ""
}

// compiledAt prefers the innermost inlined method. A poll at a return has no scope.
func (c *codeCache) compiledAt(r *remote.Reader, pc uint64) string {
	blob, kind := c.blobAt(r, pc)
	if kind != "nmethod" && kind != "native nmethod" {
		return ""
	}
	inner := remote.New(c.mem)
	if method := c.scopeMethod(inner, blob, pc); method != 0 {
		if name := c.methodName(inner, method); name != "" {
			return name
		}
	}
	return c.methodName(r, r.U64(blob+c.offsets["nmethod::_method"]+c.offsets["CompiledMethod::_method"]))
}

// scopeMethod decodes the debug information at pc, or gives 0.
func (c *codeCache) scopeMethod(r *remote.Reader, blob, pc uint64) uint64 {
	pointer := func(field string) uint64 { return r.U64(blob + c.offsets[field]) }
	number := func(field string) uint64 { return uint64(r.U32(blob + c.offsets[field])) }
	has := func(field string) bool { _, ok := c.offsets[field]; return ok }
	var code, pcs, pcsEnd, scopes, metadata uint64
	switch {
	case has("CodeBlob::_mutable_data"): // JDK 25
		data := pointer("nmethod::_immutable_data")
		code, pcs, scopes = blob+number("CodeBlob::_code_offset"), data+number("nmethod::_scopes_pcs_offset"), data+number("nmethod::_scopes_data_offset")
		pcsEnd, metadata = scopes, pointer("CodeBlob::_mutable_data")+number("CodeBlob::_relocation_size")
	case has("nmethod::_immutable_data"): // JDK 23 and 24
		return 0
	default:
		code, scopes = pointer("CodeBlob::_code_begin"), pointer("CompiledMethod::_scopes_data_begin")
		if !has("CodeBlob::_code_begin") { // JDK 8
			code, scopes = blob+number("CodeBlob::_code_offset"), blob+number("nmethod::_scopes_data_offset")
		}
		pcs, pcsEnd = blob+number("nmethod::_scopes_pcs_offset"), blob+number("nmethod::_dependencies_offset")
		metadata = blob + number("nmethod::_metadata_offset")
	}
	for descs := r.Bytes(pcs, int(min(pcsEnd-pcs, maxPcDescBytes))); len(descs) >= pcDescSize; descs = descs[pcDescSize:] {
		offset, scope := binary.LittleEndian.Uint32(descs), uint64(binary.LittleEndian.Uint32(descs[4:]))
		if uint64(offset) != pc-code || scope == 0 {
			continue
		}
		// A scope starts with its caller's offset and then its method's index, from 1.
		_, rest := compressedInt(r.Bytes(scopes+scope, 10), c.excluded)
		if index, _ := compressedInt(rest, c.excluded); index > 0 {
			return r.U64(metadata + 8*uint64(index-1))
		}
	}
	return 0
}

// compressedInt decodes HotSpot's UNSIGNED5: up to five digits in base 64, of
// which all but the last are at least 192.
func compressedInt(b []byte, excluded uint32) (value uint32, rest []byte) {
	for i, digit := range b {
		value += (uint32(digit) - excluded) << (6 * i)
		if digit < 192 || i == 4 {
			return value, b[i+1:]
		}
	}
	return 0, nil
}

func (c *codeCache) methodName(r *remote.Reader, method uint64) string {
	l := c.layout
	constant := r.U64(method + uint64(l.ConstMethod))
	pool := r.U64(constant + uint64(l.Constants))
	holder := c.objects.KlassName(r, r.U64(pool+uint64(l.PoolHolder)))
	name := c.objects.Symbol(r, r.U64(pool+uint64(l.PoolSize)+8*uint64(r.U16(constant+uint64(l.NameIndex))))&^1)
	if r.Err() != nil || holder == "" || name == "" {
		return ""
	}
	return oops.ExternalName(holder) + "." + name
}
