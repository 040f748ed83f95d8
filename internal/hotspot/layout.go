package hotspot

import (
	"fmt"
	"io"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/kernel"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// fields looks up offsets, and remembers the first that is missing or absurd.
type fields struct {
	table *vmstructs.Table
	err   error
}

func (f *fields) offset(names ...string) uint16 {
	v, ok := f.table.Offset(names...)
	return f.check(v, ok, names[0])
}

func (f *fields) size(typ string) uint16 {
	v, ok := f.table.Size(typ)
	return f.check(v, ok, typ)
}

func (f *fields) check(v uint64, ok bool, name string) uint16 {
	if (!ok || v >= 8192) && f.err == nil {
		f.err = fmt.Errorf("its vmStructs table has no usable %s", name)
	}
	return uint16(v)
}

// staticLayout is what is known as soon as the library has been loaded.
func staticLayout(r *remote.Reader, table *vmstructs.Table, lib *runtimes.Library) (kernel.BPFHotspotLayout, error) {
	f := fields{table: table}
	l := kernel.BPFHotspotLayout{
		OsThread:        f.offset("Thread::_osthread", "JavaThread::_osthread"),
		ThreadId:        f.offset("OSThread::_thread_id"),
		SavedPc:         f.offset("JavaThread::_saved_exception_pc"),
		Anchor:          f.offset("JavaThread::_anchor"),
		AllocatedBytes:  f.offset("Thread::_allocated_bytes"),
		Tlab:            f.offset("Thread::_tlab"),
		KlassName:       f.offset("Klass::_name"),
		KlassLoaderData: f.offset("Klass::_class_loader_data", "InstanceKlass::_class_loader_data"),
		SymbolLength:    f.offset("Symbol::_length"),
		SymbolBody:      f.offset("Symbol::_body"),
		TaskMethod:      f.offset("CompileTask::_method"),
		TaskLevel:       f.offset("CompileTask::_comp_level"),
		ConstMethod:     f.offset("Method::_constMethod"),
		Constants:       f.offset("ConstMethod::_constants"),
		NameIndex:       f.offset("ConstMethod::_name_index"),
		PoolHolder:      f.offset("ConstantPool::_pool_holder"),
		PoolSize:        f.size("ConstantPool"),
	}
	// JDK 8 has the loader object first and nothing more. Later the loader's class,
	// two names and a trace id end the structure; JDK 21 put a link before them.
	if f.offset("ClassLoaderData::_class_loader") != 0 {
		l.LoaderKlass = max(f.offset("ClassLoaderData::_next")+8, f.size("ClassLoaderData")-4*8)
	}
	var linked bool
	if l.ThreadList, linked = table.Static("Threads::_thread_list"); linked {
		l.NextThread = f.offset("JavaThread::_next")
	} else {
		l.ThreadList, _ = table.Static("ThreadsSMRSupport::_java_thread_list")
		l.ListLength, l.ListElements = f.offset("ThreadsList::_length"), uint32(f.offset("ThreadsList::_threads"))
	}
	l.PauseTimer, _ = lib.Address("_ZN14RuntimeService16_safepoint_timerE")
	l.ClockOrigin, _ = lib.Address("_ZL18initial_time_count")
	l.WaitingToBlock, _ = lib.Address("_ZN20SafepointSynchronize17_waiting_to_blockE")
	if slot, ok := virtualSlot(r, lib, "_ZTV7VM_Exit", "_ZNK7VM_Exit4typeEv"); ok {
		l.OperationType = uint16(slot)
		l.CurrentOperation, _ = lib.Address("_ZN8VMThread17_cur_vm_operationE")
	}
	return l, f.err
}

// virtualSlot finds where a virtual method is, from where objects point into their vtable.
func virtualSlot(r *remote.Reader, lib *runtimes.Library, vtable, method string) (uint64, bool) {
	const header, maxSlots = 16, 64
	table, hasTable := lib.Address(vtable)
	fn, hasMethod := lib.Address(method)
	for slot := uint64(0); hasTable && hasMethod && slot < maxSlots*8; slot += 8 {
		if r.U64(table+header+slot) == fn {
			return slot, true
		}
	}
	return 0, false
}

// counterNames are the counters that BPF copies, each by its names in different releases.
var counterNames = [kernel.BPFCounterIndexCOUNTER_COUNT][]string{
	kernel.BPFCounterIndexCOUNTER_LOADED:            {"java.cls.loadedClasses"},
	kernel.BPFCounterIndexCOUNTER_SHARED_LOADED:     {"java.cls.sharedLoadedClasses"},
	kernel.BPFCounterIndexCOUNTER_UNLOADED:          {"java.cls.unloadedClasses"},
	kernel.BPFCounterIndexCOUNTER_SHARED_UNLOADED:   {"java.cls.sharedUnloadedClasses"},
	kernel.BPFCounterIndexCOUNTER_TLAB_WORDS:        {"sun.gc.tlab.alloc"},
	kernel.BPFCounterIndexCOUNTER_TLAB_REFILLS:      {"sun.gc.tlab.fills"},
	kernel.BPFCounterIndexCOUNTER_TLAB_OUTSIDE:      {"sun.gc.tlab.slowAlloc"},
	kernel.BPFCounterIndexCOUNTER_TLAB_GC_WASTE:     {"sun.gc.tlab.gcWaste"},
	kernel.BPFCounterIndexCOUNTER_TLAB_REFILL_WASTE: {"sun.gc.tlab.refillWaste", "sun.gc.tlab.slowWaste"},
}

// classCounters point to the first four of counterNames, which MXBeans need and
// which therefore exist under -XX:-UsePerfData too.
var classCounters = []string{
	"_ZN19ClassLoadingService21_classes_loaded_countE", "_ZN19ClassLoadingService28_shared_classes_loaded_countE",
	"_ZN19ClassLoadingService23_classes_unloaded_countE", "_ZN19ClassLoadingService30_shared_classes_unloaded_countE",
}

func (j *JVM) locateCounters(mem io.ReaderAt) {
	for i, names := range counterNames {
		for _, name := range names {
			if addr, ok := j.counters.Addr(name); ok {
				j.layout.Counters[i] = addr
			}
		}
	}
	j.layout.GcCause, _ = j.counters.Addr("sun.gc.cause")
	for i, symbol := range classCounters {
		if variable, ok := j.lib.Address(symbol); ok && j.counters == nil {
			j.layout.Counters[i] = counterValue(remote.New(mem), variable)
		}
	}
}

// counterValue finds the value of a PerfData object, which holds a pointer to its
// entry and then one to the value inside that entry.
func counterValue(r *remote.Reader, variable uint64) uint64 {
	const entryDataOffset = 16
	object := r.U64(variable)
	for at := object + 16; at < object+64 && r.Err() == nil; at += 8 {
		entry, value := r.U64(at), r.U64(at+8)
		if value > entry && value-entry < 128 && entry > 1<<16 && uint64(r.U32(entry+entryDataOffset)) == value-entry {
			return value
		}
	}
	return 0
}
