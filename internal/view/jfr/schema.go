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

	threadType
	threadGroupType
	classType
	loaderType
	packageType
	moduleType
	methodType
	stackTraceType
	virtualSpaceType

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
	headerEvent
	pauseEvent
	unavailableEvent
	lostEvent
	findingEvent
)

// typeDef declares a type. Values are written in the order of its fields.
type typeDef struct {
	id          typeID
	name, super string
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

// nullable is a field of the JDK's that cannot be seen from outside, and whose type
// has no value for "N/A". It is declared as a reference, which can be null.
func nullable(of typeID, name, label string) field { return byID(of, name, label) }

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

func basicTypes() []typeDef {
	const super = "java.lang.annotation.Annotation"
	value := []field{{name: "value", of: stringType}}
	content := []annotation{annotate(contentTypeAnnotation)}
	return []typeDef{
		structure(booleanType, "boolean"),
		structure(shortType, "short"),
		structure(intType, "int"),
		structure(longType, "long"),
		structure(floatType, "float"),
		structure(stringType, "java.lang.String"),
		{labelAnnotation, "jdk.jfr.Label", super, nil, value},
		{descriptionAnnotation, "jdk.jfr.Description", super, nil, value},
		{categoryAnnotation, "jdk.jfr.Category", super, nil, []field{{name: "value", of: stringType, array: true}}},
		{contentTypeAnnotation, "jdk.jfr.ContentType", super, nil, nil},
		{timestampAnnotation, "jdk.jfr.Timestamp", super, content, value},
		{timespanAnnotation, "jdk.jfr.Timespan", super, content, value},
		{dataAmountAnnotation, "jdk.jfr.DataAmount", super, content, value},
		{percentageAnnotation, "jdk.jfr.Percentage", super, content, nil},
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
		structure(stackTraceType, "jdk.types.StackTrace", plain(booleanType, "truncated", "Truncated")),
		structure(virtualSpaceType, "jdk.types.VirtualSpace",
			plain(longType, "start", "Start Address"),
			plain(longType, "committedEnd", "Committed End Address"), amount("committedSize", "Committed Size"),
			plain(longType, "reservedEnd", "Reserved End Address"), amount("reservedSize", "Reserved Size")),
	}
}
