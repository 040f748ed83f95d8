package vm

// What a class says of its instances.
var (
	klassSuper          = field("Klass::_super")
	klassMirror         = field("Klass::_java_mirror")
	KlassPrimarySupers  = field("Klass::_primary_supers[0]")
	KlassSuperCheck     = field("Klass::_super_check_offset")
	KlassSecondaryCache = field("Klass::_secondary_super_cache")
	KlassVtableLength   = field("Klass::_vtable_len", "InstanceKlass::_vtable_len")
	KlassItableLength   = field("InstanceKlass::_itable_len")
	KlassOopMapLength   = field("InstanceKlass::_nonstatic_oop_map_size")
	InstanceKlassSize   = sizeOf("InstanceKlass")
	klassConstants      = field("InstanceKlass::_constants")
	klassFieldArray     = field("InstanceKlass::_fields") // until JDK 20
	klassFieldCount     = field("InstanceKlass::_java_fields_count")

	// These hold the offsets of the fields that the JVM adds to java.lang.Class.
	MirrorKlass      = static("java_lang_Class::_klass_offset")
	MirrorWords      = static("java_lang_Class::_oop_size_offset")
	MirrorStaticRefs = static("java_lang_Class::_static_oop_field_count_offset")
)

// The roots of the heap, and threads' stacks.
var (
	firstLoaderData  = static("ClassLoaderDataGraph::_head")
	klassSibling     = field("Klass::_next_sibling")
	jniGlobals       = static("JNIHandles::_global_handles")
	VMGlobalsStorage = symbol("_ZN8Universe10_vm_globalE") // from JDK 16
	ThreadMounted    = field("JavaThread::_vthread")       // from JDK 19

	threadSize         = sizeOf("Thread")
	threadStackBase    = field("JavaThread::_stack_base")
	threadStackSize    = field("JavaThread::_stack_size")
	firstNonJavaThread = symbol("_ZN13NonJavaThread9_the_listE") // from JDK 11
)
