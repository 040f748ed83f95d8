package jfr

import "slices"

const (
	jvmCategory         = "Java Virtual Machine"
	applicationCategory = "Java Application"
)

// Fields that many events have. A duration must come right after the start.
var (
	durationField    = timespan("duration", "Duration")
	eventThreadField = byID(threadType, "eventThread", "Event Thread")
	stackTraceField  = byID(stackTraceType, "stackTrace", "Stack Trace")
	gcIDField        = plain(intType, "gcId", "GC Identifier")
	safepointIDField = plain(longType, "safepointId", "Safepoint Identifier")
)

// schema returns every type of a recording. Names, labels and the order of
// fields under "jdk." are those of `jfr metadata`.
func schema() []typeDef {
	return slices.Concat(basicTypes(), structures(), simpleTypes(), periodicEvents(), gcEvents(), safepointEvents(), activityEvents(), ownEvents())
}

func periodicEvents() []typeDef {
	processor := []string{"Operating System", "Processor"}
	statistics := []string{applicationCategory, "Statistics"}
	return []typeDef{
		event(jvmInformationEvent, "jdk.JVMInformation", "JVM Information", []string{jvmCategory},
			text("jvmName", "JVM Name"), text("jvmVersion", "JVM Version"),
			text("jvmArguments", "JVM Command Line Arguments"), text("jvmFlags", "JVM Settings File Arguments"),
			text("javaArguments", "Java Application Arguments").described("The main class or jar only"),
			plain(longType, "jvmStartTime", "JVM Start Time", annotate(timestampAnnotation, "MILLISECONDS_SINCE_EPOCH")),
			plain(longType, "pid", "Process Identifier")),
		event(cpuLoadEvent, "jdk.CPULoad", "CPU Load", processor,
			percentage("jvmUser", "JVM User"), percentage("jvmSystem", "JVM System"), percentage("machineTotal", "Machine Total")),
		event(threadCPULoadEvent, "jdk.ThreadCPULoad", "Thread CPU Load", processor,
			eventThreadField, percentage("user", "User Mode CPU Load"), percentage("system", "System Mode CPU Load")),
		event(threadAllocationEvent, "jdk.ThreadAllocationStatistics", "Thread Allocation Statistics", statistics,
			amount("allocated", "Allocated").described("Since the thread or the recording started, whichever was later"),
			byID(threadType, "thread", "Thread")),
		event(classStatisticsEvent, "jdk.ClassLoadingStatistics", "Class Loading Statistics", statistics,
			plain(longType, "loadedClassCount", "Loaded Class Count"), byID(optionalLongType, "unloadedClassCount", "Unloaded Class Count")),
	}
}

func gcEvents() []typeDef {
	collector := []string{jvmCategory, "GC", "Collector"}
	return []typeDef{
		event(collectionEvent, "jdk.GarbageCollection", "Garbage Collection", collector,
			durationField, eventThreadField, gcIDField, text("name", "Name"), text("cause", "Cause"),
			timespan("sumOfPauses", "Sum of Pauses"), timespan("longestPause", "Longest Pause")),
		event(youngCollectionEvent, "jdk.YoungGarbageCollection", "Young Garbage Collection", collector,
			durationField, gcIDField, byID(optionalIntType, "tenuringThreshold", "Tenuring Threshold")),
		event(oldCollectionEvent, "jdk.OldGarbageCollection", "Old Garbage Collection", collector,
			durationField, gcIDField),
		event(gcPauseEvent, "jdk.GCPhasePause", "GC Phase Pause", []string{jvmCategory, "GC", "Phases"},
			durationField, eventThreadField, gcIDField, text("name", "Name")),
		event(heapSummaryEvent, "jdk.GCHeapSummary", "Heap Summary", []string{jvmCategory, "GC", "Heap"},
			gcIDField, text("when", "When"), plain(virtualSpaceType, "heapSpace", "Heap Space"), amount("heapUsed", "Heap Used")),
	}
}

func safepointEvents() []typeDef {
	safepoint := []string{jvmCategory, "Runtime", "Safepoint"}
	return []typeDef{
		event(safepointBeginEvent, "jdk.SafepointBegin", "Safepoint Begin", safepoint,
			durationField, eventThreadField, safepointIDField,
			byID(optionalIntType, "totalThreadCount", "Total Threads"), byID(optionalIntType, "jniCriticalThreadCount", "JNI Critical Threads")),
		event(safepointSyncEvent, "jdk.SafepointStateSynchronization", "Safepoint State Synchronization", safepoint,
			durationField, eventThreadField, safepointIDField),
		// Never written, but JDK 21's `jfr view safepoints` needs the type.
		event(safepointCleanupEvent, "jdk.SafepointCleanup", "Safepoint Cleanup", safepoint,
			durationField, eventThreadField, safepointIDField),
		event(safepointEndEvent, "jdk.SafepointEnd", "Safepoint End", safepoint,
			durationField, eventThreadField, safepointIDField),
		event(vmOperationEvent, "jdk.ExecuteVMOperation", "VM Operation", []string{jvmCategory, "Runtime"},
			durationField, eventThreadField, text("operation", "Operation"), plain(booleanType, "safepoint", "At Safepoint"),
			byID(booleanType, "blocking", "Caller Blocked"), byID(threadType, "caller", "Caller"), safepointIDField),
	}
}

func activityEvents() []typeDef {
	loading := []string{jvmCategory, "Class Loading"}
	definer := byID(loaderType, "definingClassLoader", "Defining Class Loader")
	return []typeDef{
		event(classLoadEvent, "jdk.ClassLoad", "Class Load", loading,
			durationField, eventThreadField, stackTraceField, byID(classType, "loadedClass", "Loaded Class"),
			definer, byID(loaderType, "initiatingClassLoader", "Initiating Class Loader")),
		event(classUnloadEvent, "jdk.ClassUnload", "Class Unload", loading,
			eventThreadField, byID(classType, "unloadedClass", "Unloaded Class"), definer),
		event(threadStartEvent, "jdk.ThreadStart", "Java Thread Start", []string{applicationCategory},
			eventThreadField, stackTraceField, byID(threadType, "thread", "New Java Thread"),
			byID(threadType, "parentThread", "Parent Java Thread")),
		event(threadEndEvent, "jdk.ThreadEnd", "Java Thread End", []string{applicationCategory},
			eventThreadField, byID(threadType, "thread", "Java Thread")),
		event(compilationEvent, "jdk.Compilation", "Compilation", []string{jvmCategory, "Compiler"},
			durationField, eventThreadField, byID(optionalIntType, "compileId", "Compilation Identifier"),
			text("compiler", "Compiler"), byID(methodType, "method", "Method"), byID(optionalShortType, "compileLevel", "Compilation Level"),
			byID(booleanType, "succeded", "Succeeded"), //nolint:misspell // the JDK's spelling
			byID(booleanType, "isOsr", "On Stack Replacement"),
			byID(optionalAmountType, "codeSize", "Compiled Code Size"), byID(optionalAmountType, "inlinedBytes", "Inlined Code Size")),
		event(executionSampleEvent, "jdk.ExecutionSample", "Method Profiling Sample", []string{jvmCategory, "Profiling"},
			byID(threadType, "sampledThread", "Thread"), stackTraceField, byID(threadStateType, "state", "Thread State")),
		event(monitorEnterEvent, "jdk.JavaMonitorEnter", "Java Monitor Blocked", []string{applicationCategory},
			durationField, eventThreadField, stackTraceField, byID(classType, "monitorClass", "Monitor Class"),
			byID(threadType, "previousOwner", "Previous Monitor Owner"), byID(optionalAddressType, "address", "Monitor Address")),
		event(allocationSampleEvent, "jdk.ObjectAllocationSample", "Object Allocation Sample", []string{applicationCategory},
			eventThreadField, stackTraceField, byID(classType, "objectClass", "Object Class"), amount("weight", "Sample Weight")),
	}
}

func ownEvents() []typeDef {
	own := []string{"jvmsight"}
	return []typeDef{
		event(headerEvent, "jvmsight.Header", "Recording Header", own,
			text("version", "jvmsight Version"), text("host", "Host"), text("kernel", "Kernel"), plain(intType, "cpus", "CPUs"),
			text("service", "Service"), text("collector", "Collector"), text("container", "Container"), text("pod", "Pod")),
		event(pauseEvent, "jvmsight.Pause", "Pause", own,
			durationField, safepointIDField, text("operation", "Operation"), plain(booleanType, "gc", "For GC"), text("cause", "Cause"),
			timespan("timeToSafepoint", "Time to Safepoint"), byID(threadType, "requestedBy", "Requested By"),
			byID(threadType, "lastThread", "Last Thread to Stop"), byID(methodType, "lastMethod", "Method of Last Thread"),
			timespan("lastThreadDelay", "Delay of Last Thread"), timespan("lastThreadWait", "CPU Wait of Last Thread"),
			byID(optionalIntType, "haltedThreads", "Halted Threads"), timespan("meanIdle", "Mean Idle Time"),
			timespan("cpuTime", "CPU Time"), timespan("waitTime", "CPU Wait"), timespan("throttledTime", "Throttled Time")),
		event(stallEvent, "jvmsight.Stall", "Stall", own, durationField, eventThreadField, text("kind", "Kind")),
		event(wallTimeEvent, "jvmsight.WallTime", "Wall Time", own, durationField, eventThreadField, stackTraceField, text("reason", "Reason")),
		event(nativeMemoryEvent, "jvmsight.NativeMemory", "New Native Memory", own, eventThreadField, stackTraceField, amount("resident", "Resident")),
		event(unavailableEvent, "jvmsight.Unavailable", "Unavailable Capability", own,
			text("capability", "Capability"), text("reason", "Reason")),
		event(lostEvent, "jvmsight.EventsLost", "Events Lost", own, durationField, plain(longType, "count", "Count")),
		event(findingEvent, "jvmsight.Finding", "Finding", own, text("kind", "Kind"), text("text", "Text"), text("severity", "Severity")),
		event(samplingEvent, "jvmsight.Sampling", "Stack Sampling", own,
			durationField, timespan("period", "CPU Time of a Sample"), text("inlining", "Rule for Inlined Methods"),
			plain(longType, "withoutJava", "Samples without a Java Frame"), plain(longType, "lost", "Lost Samples")),
	}
}
