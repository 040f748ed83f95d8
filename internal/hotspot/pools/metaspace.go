package pools

const (
	metaspaceName  = "Metaspace"
	classSpaceName = "Compressed Class Space"
)

// vmStructs says nothing of the metaspace, so it is found by these symbols.
const (
	// Up to JDK 15: the words in use, as an array of class and other, and the
	// lists of reserved ranges.
	usedWords8  = "_ZN12MetaspaceAux11_used_wordsE"
	usedWords11 = "_ZN14MetaspaceUtils11_used_wordsE"
	classList   = "_ZN9Metaspace17_class_space_listE"
	otherList   = "_ZN9Metaspace11_space_listE"
	// From JDK 16 a context points to each list. The counts of words in use have
	// moved into the contexts by JDK 25.
	classContext = "_ZN9metaspace16MetaspaceContext20_class_space_contextE"
	otherContext = "_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE"
	classWords   = "_ZN9metaspace15RunningCounters19_used_class_counterE"
	otherWords   = "_ZN9metaspace15RunningCounters22_used_nonclass_counterE"
)

// Offsets in those structures. A list's committed words follow its reserved words.
const (
	listReservedAt        = 24
	contextListAt         = 8
	contextUsedAt         = 24
	contextListReservedAt = 40
)

// Wants reports whether New asks for the symbol of that mangled name.
func Wants(name []byte) bool {
	switch string(name) {
	case usedWords8, usedWords11, classList, otherList, classContext, otherContext, classWords, otherWords:
		return true
	}
	return false
}

// partSource reads the part of the metaspace that holds classes, or the other.
type partSource func(m *snapshot) pool

func (l *layout) metaspace() poolSource {
	// The default limit is next to 2^64, and so comes out as unknown.
	limit, classLimit := l.flag("MaxMetaspaceSize"), l.flag("CompressedClassSpaceSize")
	compressed, isChoice := l.flags.Uint("UseCompressedClassPointers")
	hasClassSpace := compressed != 0 || !isChoice
	class, other := l.metaspacePart(classContext, classWords, classList, 0), l.metaspacePart(otherContext, otherWords, otherList, 1)
	if class == nil || other == nil {
		return l.metaspaceCounters(limit, classLimit, hasClassSpace)
	}
	return func(m *snapshot) []pool {
		rest := other(m)
		if !hasClassSpace {
			return []pool{{metaspaceName, rest.used, rest.committed, limit}}
		}
		classes := class(m)
		all := sum(limit, rest, classes)
		return []pool{{metaspaceName, all.used, all.committed, limit}, {classSpaceName, classes.used, classes.committed, classLimit}}
	}
}

// metaspacePart returns nil if the symbols are missing.
func (l *layout) metaspacePart(context, words, list string, index uint64) partSource {
	if contextAt, ok := l.symbol(context); ok {
		wordsAt, isGlobal := l.symbol(words)
		return func(m *snapshot) pool {
			context, usedAt := m.u64(contextAt), wordsAt
			if !isGlobal {
				usedAt = context + contextUsedAt
			}
			return readPart(m, usedAt, m.u64(context+contextListAt)+contextListReservedAt)
		}
	}
	listAt, hasList := l.symbol(list)
	for _, name := range []string{usedWords8, usedWords11} {
		if wordsAt, ok := l.symbol(name); ok && hasList {
			return func(m *snapshot) pool { return readPart(m, wordsAt+index*wordSize, m.u64(listAt)+listReservedAt) }
		}
	}
	return nil
}

func readPart(m *snapshot, usedAt, reservedAt uint64) pool {
	used, reserved, committed := m.u64(usedAt), m.u64(reservedAt), m.u64(reservedAt+wordSize)
	if used > committed || committed > reserved || reserved > maxSize/wordSize {
		return pool{used: unknown}
	}
	return pool{used: used * wordSize, committed: committed * wordSize}
}

// metaspaceCounters serves a stripped library. The JVM sets these counters at
// each collection, so they are as of the last one, and mean nothing before the first.
func (l *layout) metaspaceCounters(limit, classLimit uint64, hasClassSpace bool) poolSource {
	counters, heapAt, collectionsAt := l.counters, l.static("Universe::_collectedHeap"), l.offset("CollectedHeap::_total_collections")
	return func(m *snapshot) []pool {
		used := counter(counters, "sun.gc.metaspace.used")
		if used == 0 || m.u32(m.u64(heapAt)+collectionsAt) == 0 {
			return nil
		}
		pools := []pool{{metaspaceName, used, counter(counters, "sun.gc.metaspace.capacity"), limit}}
		if hasClassSpace {
			const prefix = "sun.gc.compressedclassspace."
			pools = append(pools, pool{classSpaceName, counter(counters, prefix+"used"), counter(counters, prefix+"capacity"), classLimit})
		}
		return pools
	}
}
