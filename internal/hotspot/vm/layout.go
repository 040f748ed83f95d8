package vm

// The JVM as a whole.
var (
	vmRelease    = static("Abstract_VM_Version::_s_vm_release")
	vmInfo       = static("Abstract_VM_Version::_s_internal_vm_info_string")
	javaCommand  = static("Arguments::_java_command")
	jvmArgs      = static("Arguments::_jvm_args_array")
	jvmArgCount  = static("Arguments::_num_jvm_args")
	runtimeName  = symbol("_ZN11JDK_Version13_runtime_nameE")
	perfPrologue = static("PerfMemory::_prologue")
	arrayLength  = field("GrowableArrayBase::_len", "GenericGrowableArray::_len")
	arrayData    = field("GrowableArray<int>::_data")

	flagList  = static("JVMFlag::flags", "Flag::flags")
	flagCount = static("JVMFlag::numFlags", "Flag::numFlags")
	flagSize  = sizeOf("JVMFlag", "Flag")
	flagName  = field("JVMFlag::_name", "Flag::_name")
	flagValue = field("JVMFlag::_addr", "Flag::_addr")
	flagType  = field("JVMFlag::_type", "Flag::_type")
)

// Flags. Those of a part that a build can leave out are off without it.
var (
	usePerfData                = flag("UsePerfData")
	useCompressedOops          = flag("UseCompressedOops")
	UseCompressedClassPointers = flagOr(1, "UseCompressedClassPointers") // always on from JDK 27
	useCompactObjectHeaders    = flagOr(0, "UseCompactObjectHeaders")
	UseJVMCICompiler           = flagOr(0, "UseJVMCICompiler")
	FastTLABRefill             = flagOr(0, "FastTLABRefill") // until JDK 10
	CRaCCheckpointTo           = flag("CRaCCheckpointTo")
	PrintSafepointStatistics   = flag("PrintSafepointStatistics")
	zGenerational              = flag("ZGenerational")

	collectorFlags = []struct {
		collector Collector
		flag      Global
	}{
		{G1, flagOr(0, "UseG1GC")}, {Parallel, flagOr(0, "UseParallelGC")}, {Shenandoah, flagOr(0, "UseShenandoahGC")},
		{Epsilon, flagOr(0, "UseEpsilonGC")}, {ZGC, flagOr(0, "UseZGC")}, {CMS, flagOr(0, "UseConcMarkSweepGC")},
		{Serial, flagOr(0, "UseSerialGC")}, {Serial, flagOr(0, "UseParNewGC")}, // CMS sets the latter too.
	}
)

// Threads.
var (
	threadCount      = static("Threads::_number_of_threads")
	FirstThread      = static("Threads::_thread_list") // until JDK 12
	ThreadNext       = field("JavaThread::_next")
	ThreadsList      = static("ThreadsSMRSupport::_java_thread_list")
	ThreadsListSize  = field("ThreadsList::_length")
	ThreadsListArray = field("ThreadsList::_threads")
	LiveThreads      = symbol("_ZN13ThreadService21_atomic_threads_countE")
	watcherThread    = symbol("_ZN13WatcherThread15_watcher_threadE")

	ThreadOSThread  = field("Thread::_osthread", "JavaThread::_osthread")
	OSThreadID      = field("OSThread::_thread_id")
	ThreadObject    = field("JavaThread::_threadObj")
	ThreadAnchor    = field("JavaThread::_anchor")
	ThreadSavedPC   = field("JavaThread::_saved_exception_pc")
	ThreadAllocated = field("Thread::_allocated_bytes")
	ThreadTLAB      = field("Thread::_tlab")
	tlabStart       = field("ThreadLocalAllocBuffer::_start")
	tlabTop         = field("ThreadLocalAllocBuffer::_top")
	namedThreadName = field("NamedThread::_name")

	// Java fields, and the variables that hold their offsets.
	javaThreadName = knownField{symbol("_ZN16java_lang_Thread12_name_offsetE"), "java/lang/Thread", "name"}
	javaThreadPeer = knownField{symbol("_ZN16java_lang_Thread13_eetop_offsetE"), "java/lang/Thread", "eetop"}
	stringValue    = knownField{symbol("_ZN16java_lang_String13_value_offsetE", "_ZN16java_lang_String12value_offsetE"), "java/lang/String", "value"}
	stringCoder    = knownField{symbol("_ZN16java_lang_String13_coder_offsetE", "_ZN16java_lang_String12coder_offsetE"), "java/lang/String", "coder"}
)

// Safepoints and their operations.
var (
	SafepointState   = symbol("_ZN20SafepointSynchronize6_stateE")
	SafepointCounter = symbol("_ZN20SafepointSynchronize18_safepoint_counterE")
	WaitingToBlock   = symbol("_ZN20SafepointSynchronize17_waiting_to_blockE")
	SafepointBegin   = symbol("_ZN16SafepointTracing29_last_safepoint_begin_time_nsE")
	SafepointSynced  = symbol("_ZN16SafepointTracing28_last_safepoint_sync_time_nsE")
	SafepointCleanup = symbol("_ZN16SafepointTracing31_last_safepoint_cleanup_time_nsE")
	SafepointEnd     = symbol("_ZN16SafepointTracing27_last_safepoint_end_time_nsE")
	SafepointTimer   = symbol("_ZN14RuntimeService16_safepoint_timerE") // JDK 8 and 11
	ClockOrigin      = symbol("_ZL18initial_time_count")
	CurrentOperation = symbol("_ZN8VMThread17_cur_vm_operationE")
	operationNames   = symbol("_ZN12VM_Operation6_namesE")
	exitVtable       = symbol("_ZTV7VM_Exit")
	exitType         = symbol("_ZNK7VM_Exit4typeEv")
)

// Classes and methods.
var (
	SymbolLength      = field("Symbol::_length")
	SymbolBody        = field("Symbol::_body")
	KlassName         = field("Klass::_name")
	KlassLayoutHelper = field("Klass::_layout_helper")
	KlassLoaderData   = field("Klass::_class_loader_data", "InstanceKlass::_class_loader_data")
	KlassNext         = field("Klass::_next_link")
	klassAnnotations  = field("InstanceKlass::_annotations")
	// KlassFieldStream came with JDK 21.
	KlassFieldStream = field("InstanceKlass::_fieldinfo_stream")

	LoaderDataSize    = sizeOf("ClassLoaderData")
	LoaderDataLoader  = field("ClassLoaderData::_class_loader")
	LoaderDataNext    = field("ClassLoaderData::_next")
	LoaderDataKlasses = field("ClassLoaderData::_klasses")

	MethodConst        = field("Method::_constMethod")
	ConstMethodPool    = field("ConstMethod::_constants")
	ConstMethodName    = field("ConstMethod::_name_index")
	ConstantPoolHolder = field("ConstantPool::_pool_holder")
	ConstantPoolSize   = sizeOf("ConstantPool")
	CompileTaskMethod  = field("CompileTask::_method")
	CompileTaskLevel   = field("CompileTask::_comp_level")

	// ClassCounters point to the counts of loaded, shared loaded, unloaded and shared
	// unloaded classes. MXBeans need them, so they exist under -XX:-UsePerfData too.
	ClassCounters = [...]Global{
		symbol("_ZN19ClassLoadingService21_classes_loaded_countE"), symbol("_ZN19ClassLoadingService28_shared_classes_loaded_countE"),
		symbol("_ZN19ClassLoadingService23_classes_unloaded_countE"), symbol("_ZN19ClassLoadingService30_shared_classes_unloaded_countE"),
	}
)

// Objects, and what MXBeans say of collections.
var (
	CollectedHeap    = static("Universe::_collectedHeap")
	TotalCollections = field("CollectedHeap::_total_collections")
	refBase          = static("CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base")
	refShift         = static("CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift")
	klassBase        = static("CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", "Universe::_narrow_klass._base")
	klassShift       = static("CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", "Universe::_narrow_klass._shift")
	markKlassShift   = constant("markWord::klass_shift")

	memoryPools     = symbol("_ZN13MemoryService11_pools_listE")
	memoryManagers  = symbol("_ZN13MemoryService14_managers_listE")
	copyVtable      = symbol("_ZTV17CopyMemoryManager") // until JDK 9
	copyName        = symbol("_ZN17CopyMemoryManager4nameEv")
	gcCauseToString = symbol("_ZN7GCCause9to_stringENS_5CauseE")
)
