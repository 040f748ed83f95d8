package jfr

// typeID numbers a type in the metadata.
type typeID uint64

const (
	// The format fixes these two.
	metadataEvent typeID = iota
	checkpointEvent

	booleanType
	shortType
	intType
	longType
	floatType
	stringType

	labelAnnotation
	descriptionAnnotation
	categoryAnnotation
	contentTypeAnnotation
	timestampAnnotation
	timespanAnnotation
	dataAmountAnnotation
	percentageAnnotation
	addressAnnotation

	threadType
	threadGroupType
	classType
	loaderType
	packageType
	moduleType
	methodType
	stackTraceType
	stackFrameType
	virtualSpaceType

	frameKindType
	threadStateType
	optionalShortType
	optionalIntType
	optionalLongType
	optionalAmountType
	optionalAddressType

	jvmInformationEvent
	cpuLoadEvent
	threadCPULoadEvent
	threadAllocationEvent
	classStatisticsEvent
	collectionEvent
	youngCollectionEvent
	oldCollectionEvent
	gcPauseEvent
	heapSummaryEvent
	safepointBeginEvent
	safepointSyncEvent
	safepointCleanupEvent
	safepointEndEvent
	vmOperationEvent
	classLoadEvent
	classUnloadEvent
	threadStartEvent
	threadEndEvent
	compilationEvent
	executionSampleEvent
	headerEvent
	pauseEvent
	unavailableEvent
	lostEvent
	findingEvent
	samplingEvent
	stallEvent
	monitorEnterEvent
	allocationSampleEvent
	wallTimeEvent
	nativeMemoryEvent
)

// typeDef declares a type. Values are written in the order of its fields.
type typeDef struct {
	id          typeID
	name, super string
	simple      bool // readers take it for the value of its one field
	annotations []annotation
	fields      []field
}

type field struct {
	name        string
	of          typeID
	byID, array bool
	annotations []annotation
}

type annotation struct {
	of     typeID
	values []string
}

func annotate(of typeID, values ...string) annotation { return annotation{of, values} }

func plain(of typeID, name, label string, more ...annotation) field {
	return field{name: name, of: of, annotations: append(more, annotate(labelAnnotation, label))}
}

// byID is a field that holds an id from a constant pool.
func byID(of typeID, name, label string) field {
	f := plain(of, name, label)
	f.byID = true
	return f
}

func text(name, label string) field { return plain(stringType, name, label) }

func timespan(name, label string) field {
	return plain(longType, name, label, annotate(timespanAnnotation, "TICKS"))
}

func amount(name, label string) field {
	return plain(longType, name, label, annotate(dataAmountAnnotation, "BYTES"))
}

func percentage(name, label string) field {
	return plain(floatType, name, label, annotate(percentageAnnotation))
}

func (f field) described(description string) field {
	f.annotations = append(f.annotations, annotate(descriptionAnnotation, description))
	return f
}

// event declares an event type, whose first field is always its start.
func event(id typeID, name, label string, category []string, fields ...field) typeDef {
	start := plain(longType, "startTime", "Start Time", annotate(timestampAnnotation, "TICKS"))
	return typeDef{
		id: id, name: name, super: "jdk.jfr.Event",
		annotations: []annotation{annotate(labelAnnotation, label), annotate(categoryAnnotation, category...)},
		fields:      append([]field{start}, fields...),
	}
}

func structure(id typeID, name string, fields ...field) typeDef {
	return typeDef{id: id, name: name, fields: fields}
}

func simpleType(id typeID, name string, value field) typeDef {
	return typeDef{id: id, name: name, simple: true, fields: []field{value}}
}

func annotationType(id typeID, name string, annotations []annotation, fields ...field) typeDef {
	return typeDef{id: id, name: name, super: "java.lang.annotation.Annotation", annotations: annotations, fields: fields}
}

func basicTypes() []typeDef {
	value := field{name: "value", of: stringType}
	content := []annotation{annotate(contentTypeAnnotation)}
	return []typeDef{
		structure(booleanType, "boolean"),
		structure(shortType, "short"),
		structure(intType, "int"),
		structure(longType, "long"),
		structure(floatType, "float"),
		structure(stringType, "java.lang.String"),
		annotationType(labelAnnotation, "jdk.jfr.Label", nil, value),
		annotationType(descriptionAnnotation, "jdk.jfr.Description", nil, value),
		annotationType(categoryAnnotation, "jdk.jfr.Category", nil, field{name: "value", of: stringType, array: true}),
		annotationType(contentTypeAnnotation, "jdk.jfr.ContentType", nil),
		annotationType(timestampAnnotation, "jdk.jfr.Timestamp", content, value),
		annotationType(timespanAnnotation, "jdk.jfr.Timespan", content, value),
		annotationType(dataAmountAnnotation, "jdk.jfr.DataAmount", content, value),
		annotationType(percentageAnnotation, "jdk.jfr.Percentage", content),
		annotationType(addressAnnotation, "jdk.jfr.MemoryAddress", content),
	}
}

// structures leaves out fields that we never know, such as a class's modifiers:
// the JDK's reader has defaults for them.
func structures() []typeDef {
	name := text("name", "Name")
	loader := byID(loaderType, "classLoader", "Class Loader")
	class := byID(classType, "type", "Type")
	return []typeDef{
		structure(threadType, "java.lang.Thread",
			text("osName", "OS Thread Name"), plain(longType, "osThreadId", "OS Thread Id"),
			text("javaName", "Java Thread Name"), plain(longType, "javaThreadId", "Java Thread Id"),
			byID(threadGroupType, "group", "Java Thread Group")),
		structure(threadGroupType, "jdk.types.ThreadGroup", name),
		structure(classType, "java.lang.Class", loader, name, byID(packageType, "package", "Package")),
		structure(loaderType, "jdk.types.ClassLoader", class, name),
		structure(packageType, "jdk.types.Package", name, byID(moduleType, "module", "Module")),
		structure(moduleType, "jdk.types.Module", name, loader),
		structure(methodType, "jdk.types.Method", class, name, text("descriptor", "Descriptor")),
		structure(stackTraceType, "jdk.types.StackTrace", plain(booleanType, "truncated", "Truncated"),
			field{name: "frames", of: stackFrameType, array: true}),
		// Mission Control needs just these fields, in this order.
		structure(stackFrameType, "jdk.types.StackFrame", byID(methodType, "method", "Java Method"),
			plain(intType, "lineNumber", "Line Number"), plain(intType, "bytecodeIndex", "Bytecode Index"),
			byID(frameKindType, "type", "Frame Type")),
		structure(virtualSpaceType, "jdk.types.VirtualSpace",
			byID(optionalAddressType, "start", "Start Address"),
			byID(optionalAddressType, "committedEnd", "Committed End Address"), byID(optionalAmountType, "committedSize", "Committed Size"),
			byID(optionalAddressType, "reservedEnd", "Reserved End Address"), byID(optionalAmountType, "reservedSize", "Reserved Size")),
	}
}

// simpleTypes has the types that wrap one value. A number that may be unknown is a
// reference to one, which can be null. Mission Control refuses a reference to a bare number.
func simpleTypes() []typeDef {
	return []typeDef{
		simpleType(frameKindType, "jdk.types.FrameType", text("description", "Description")),
		simpleType(threadStateType, "jdk.types.ThreadState", text("name", "Name")),
		simpleType(optionalShortType, "jvmsight.types.Short", plain(shortType, "value", "Value")),
		simpleType(optionalIntType, "jvmsight.types.Int", plain(intType, "value", "Value")),
		simpleType(optionalLongType, "jvmsight.types.Long", plain(longType, "value", "Value")),
		simpleType(optionalAmountType, "jvmsight.types.Bytes", amount("value", "Value")),
		simpleType(optionalAddressType, "jvmsight.types.Address", plain(longType, "value", "Value", annotate(addressAnnotation))),
	}
}
