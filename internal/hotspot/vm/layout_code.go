package vm

// The code cache and its blobs.
var (
	CompilerState     = symbol("_ZN13CompileBroker24_should_compile_new_jobsE")
	OnlyCodeHeap      = static("CodeCache::_heap") // JDK 8
	codeHeaps         = static("CodeCache::_heaps")
	codeHeapSize      = sizeOf("CodeHeap")
	CodeHeapMemory    = field("CodeHeap::_memory")
	codeHeapSegments  = field("CodeHeap::_segmap")
	CodeHeapShift     = field("CodeHeap::_log2_segment_size")
	VirtualSpaceStart = field("VirtualSpace::_low_boundary")
	VirtualSpaceEnd   = field("VirtualSpace::_high_boundary")
	heapBlockSize     = sizeOf("HeapBlock")
	heapBlockUsed     = field("HeapBlock::Header::_used")

	blobName           = field("CodeBlob::_name")
	blobSize           = field("CodeBlob::_size")
	blobFrameSize      = field("CodeBlob::_frame_size")
	blobFrameComplete  = field("CodeBlob::_frame_complete_offset")
	blobCodeBegin      = field("CodeBlob::_code_begin") // JDK 9 to 22
	blobCodeOffset     = field("CodeBlob::_code_offset")
	blobDataOffset     = field("CodeBlob::_data_offset")
	blobMutableData    = field("CodeBlob::_mutable_data") // from JDK 25
	blobRelocationSize = field("CodeBlob::_relocation_size")
)

// Compiled methods.
var (
	// CompileCount is the compile id that was given out last.
	CompileCount       = symbol("_ZN13CompileBroker15_compilation_idE")
	DebugNonSafepoints = flagOr(0, "DebugNonSafepoints")

	nmethodMethod       = field("nmethod::_method", "CompiledMethod::_method")
	nmethodCompileID    = field("nmethod::_compile_id")
	nmethodLevel        = field("nmethod::_comp_level")
	nmethodEntry        = field("nmethod::_verified_entry_point") // until JDK 22
	nmethodEntryOffset  = field("nmethod::_verified_entry_offset")
	nmethodSweepMark    = field("nmethod::_stack_traversal_mark") // until JDK 19
	nmethodImmutable    = field("nmethod::_immutable_data")       // from JDK 23
	nmethodPCs          = field("nmethod::_scopes_pcs_offset")
	nmethodScopes       = field("nmethod::_scopes_data_offset")
	nmethodScopesBegin  = field("CompiledMethod::_scopes_data_begin") // JDK 9 to 22
	nmethodDependencies = field("nmethod::_dependencies_offset")
	nmethodMetadata     = field("nmethod::_metadata_offset")
	nmethodOriginalPC   = field("nmethod::_orig_pc_offset")
	// JDK 9 to 22 keep the addresses of the deoptimisation handlers, and the others their offsets.
	nmethodDeoptBegin    = field("CompiledMethod::_deopt_handler_begin")
	nmethodDeoptMHBegin  = field("CompiledMethod::_deopt_mh_handler_begin")
	nmethodDeoptOffset   = field("nmethod::_deopt_handler_entry_offset", "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset")
	nmethodDeoptMHOffset = field("nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset")

	pcDescSize   = sizeOf("PcDesc")
	pcDescOffset = field("PcDesc::_pc_offset")
	pcDescScope  = field("PcDesc::_scope_decode_offset")
)

// What a stack says of a method.
var (
	methodAccess         = field("Method::_access_flags")
	constMethodSize      = sizeOf("ConstMethod")
	constMethodWords     = field("ConstMethod::_constMethod_size")
	constMethodCodeSize  = field("ConstMethod::_code_size")
	constMethodFlags     = field("ConstMethod::_flags._flags", "ConstMethod::_flags")
	constMethodSignature = field("ConstMethod::_signature_index")
	hasLineNumbers       = constant("ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table")
	hasHandlers          = constant("ConstMethodFlags::_misc_has_exception_table", "ConstMethod::_has_exception_table")
	hasThrows            = constant("ConstMethodFlags::_misc_has_checked_exceptions", "ConstMethod::_has_checked_exceptions")
	hasParameterNames    = constant("ConstMethodFlags::_misc_has_method_parameters", "ConstMethod::_has_method_parameters")
	hasGenericSignature  = constant("ConstMethodFlags::_misc_has_generic_signature", "ConstMethod::_has_generic_signature")
	hasAnnotations       = []Const{
		constant("ConstMethodFlags::_misc_has_method_annotations", "ConstMethod::_has_method_annotations"),
		constant("ConstMethodFlags::_misc_has_parameter_annotations", "ConstMethod::_has_parameter_annotations"),
		constant("ConstMethodFlags::_misc_has_type_annotations", "ConstMethod::_has_type_annotations"),
		constant("ConstMethodFlags::_misc_has_default_annotations", "ConstMethod::_has_default_annotations"),
	}
	poolSourceFile  = field("ConstantPool::_source_file_name_index") // from JDK 15
	klassSourceFile = field("InstanceKlass::_source_file_name_index")
)

// The interpreter, stubs and their frames.
var (
	interpreterCode    = static("AbstractInterpreter::_code")
	queueBuffer        = field("StubQueue::_stub_buffer")
	queueEnd           = field("StubQueue::_queue_end")
	codeletSize        = field("InterpreterCodelet::_size")
	codeletDescription = field("InterpreterCodelet::_description")
	firstStub          = symbol("_ZN12StubCodeDesc5_listE")

	// CallStubReturn is where a Java method returns to if the JVM called it.
	CallStubReturn = static("StubRoutines::_call_stub_return_address")
	// ReturnBarrier is where a virtual thread's oldest frame on the stack returns to, if older ones are frozen.
	ReturnBarrier = symbol("_ZN12StubRoutines19_cont_returnBarrierE")

	callWrapperSlot   = constant("frame::entry_frame_call_wrapper_offset")
	callWrapperAnchor = field("JavaCallWrapper::_anchor")
	anchorSP          = field("JavaFrameAnchor::_last_Java_sp")
	anchorPC          = field("JavaFrameAnchor::_last_Java_pc")
	anchorFP          = field("JavaFrameAnchor::_last_Java_fp")
)
