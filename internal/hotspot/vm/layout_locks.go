package vm

// What threads wait for.
var (
	threadExecution   = field("JavaThread::_thread_state")
	threadInNative    = constant("_thread_in_native")
	threadBlocked     = constant("_thread_blocked")
	threadPending     = field("JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor")
	threadWaiting     = field("JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor")
	javaThreadSize    = sizeOf("JavaThread")
	threadLockStack   = field("JavaThread::_lock_stack")       // from JDK 21
	threadOwnerID     = field("JavaThread::_monitor_owner_id") // from JDK 24
	lockStackTop      = field("LockStack::_top")
	lockStackBase     = field("LockStack::_base[0]")
	monitorObject     = field("ObjectMonitor::_object")
	monitorOwner      = field("ObjectMonitor::_owner")
	monitorLocker     = field("ObjectMonitor::_stack_locker")                                        // JDK 24 and 25
	monitorBlocks     = static("ObjectSynchronizer::g_block_list", "ObjectSynchronizer::gBlockList") // until JDK 15
	klassInitState    = field("InstanceKlass::_init_state")
	klassInitThread   = field("InstanceKlass::_init_thread")
	klassInitialising = constant("InstanceKlass::being_initialized")
	// klassLinking is in the releases in which a class's initialisation has a lock of the JVM's, and no monitor.
	klassLinking = constant("InstanceKlass::being_linked")

	// These hold the offsets of fields that the JVM adds to Java classes, from JDK 24.
	virtualWaiter   = symbol("_ZN23java_lang_VirtualThread20_objectWaiter_offsetE")
	chunkLockCount  = symbol("_ZN26jdk_internal_vm_StackChunk21_lockStackSize_offsetE")
	chunkFlags      = symbol("_ZN26jdk_internal_vm_StackChunk13_flags_offsetE")
	chunkStackStart = symbol("_ZN23InstanceStackChunkKlass16_offset_of_stackE")
)

// The monitors that frames have entered, and the frames that stack traces leave out.
var (
	objectLockSize   = sizeOf("BasicObjectLock")
	objectLockObject = field("BasicObjectLock::_obj")
	nmethodOops      = field("nmethod::_oops_offset") // until JDK 22
	locationWide     = constant("Location::oop")
	locationNarrow   = constant("Location::narrowoop")
	methodFlags      = field("Method::_flags")
	methodHidden     = constant("Method::_hidden") // JDK 9 to 20
)

// The JDK's classes.
const (
	threadClass     = "java/lang/Thread"
	holderClass     = "java/lang/Thread$FieldHolder" // from JDK 19
	virtualClass    = "java/lang/VirtualThread"
	ownableClass    = "java/util/concurrent/locks/AbstractOwnableSynchronizer"
	mapClass        = "java/util/concurrent/ConcurrentHashMap"
	latchClass      = "java/util/concurrent/CountDownLatch$Sync"
	semaphoreClass  = "java/util/concurrent/Semaphore$Sync"
	containersClass = "jdk/internal/vm/ThreadContainers"
	rootClass       = containersClass + "$RootContainer$TrackingRootContainer"
	pollerClass     = "sun/nio/ch/Poller"
)

// Their fields.
var (
	threadNameMember = &member{threadClass, "name"}
	threadID         = &member{threadClass, "tid"}
	threadPeer       = &member{threadClass, "eetop"}
	threadBlocker    = &member{threadClass, "parkBlocker"}
	threadHolder     = &member{threadClass, "holder"}
	threadStatus     = heldMember("threadStatus")
	threadDaemon     = heldMember("daemon")
	threadPriority   = heldMember("priority")
	ownableOwner     = &member{ownableClass, "exclusiveOwnerThread"}

	virtualState        = &member{virtualClass, "state"}
	virtualCarrier      = &member{virtualClass, "carrierThread"}
	virtualContinuation = &member{virtualClass, "cont"}
	continuationTail    = &member{"jdk/internal/vm/Continuation", "tail"}

	referent        = &member{"java/lang/ref/Reference", "referent"}
	executorThreads = &member{"java/util/concurrent/ThreadPerTaskExecutor", "threads"}
	sharedThreads   = &member{"jdk/internal/vm/SharedThreadContainer", "virtualThreads"}
	containerFlock  = &member{"jdk/internal/misc/ThreadFlock$ThreadContainerImpl", "flock"}
	flockThreads    = &member{"jdk/internal/misc/ThreadFlock", "threads"}
	pollerMap       = &member{pollerClass, "map"}
	integerValue    = &member{"java/lang/Integer", "value"}
	setMap          = &member{mapClass + "$CollectionView", "map"}
	mapTable        = &member{mapClass, "table"}
	mapNextTable    = &member{mapClass, "nextTable"}
	nodeKey         = &member{mapClass + "$Node", "key"}
	nodeValue       = &member{mapClass + "$Node", "val"}
	nodeNext        = &member{mapClass + "$Node", "next"}
	treeFirst       = &member{mapClass + "$TreeBin", "first"}
)

// virtualStatuses gives the status of a virtual thread by the name of its state, since
// updates have renumbered those (VirtualThread.threadState). In any other it is runnable.
var virtualStatuses = map[string]Status{
	"PARKED": StatusParked, "PARKED_SUSPENDED": StatusParked, "TIMED_PARKED": StatusParked | StatusTimed,
	"WAIT": StatusInWait, "TIMED_WAIT": StatusInWait | StatusTimed,
	"BLOCKING": StatusBlocked, "BLOCKED": StatusBlocked, "TERMINATED": StatusEnded,
}
