package vm

import "slices"

// The layout files declare, once, everything that jvmsight looks up in a JVM. Each
// declaration lists the names that releases have given to one thing, newest first.
type (
	// Field is a field of a C++ class, from vmStructs.
	Field struct{ entry }
	// Global has an address of its own: a static field, a symbol or a -XX flag.
	Global struct{ entry }
	// Const is a constant or the size of a type, from vmStructs.
	Const struct{ entry }
	// Entry is a Field, a Global or a Const.
	Entry interface{ index() entry }
)

// entry is a place in declarations, and in each JVM's locations.
type entry int

func (e entry) index() entry { return e }

// String returns the entry's first name.
func (e entry) String() string { return declarations[e].names[0] }

// table is where a name is looked up.
type table uint8

const (
	fieldTable table = iota
	staticTable
	symbolTable
	flagTable
	constTable
	typeTable
)

type declaration struct {
	table table
	names []string
	// implied is the value of a flag in the releases and builds that lack it. If it
	// is nil, reading such a flag fails.
	implied *uint64
}

// location is where one JVM has an entry.
type location struct {
	value uint64 // an offset, an address or a constant
	size  uint32 // of a field or a global, in bytes
	rank  uint8  // 1 if it was found under its first name, and so on; 0 if it is missing
	// handle says that it holds a pointer to a reference, and not the reference.
	handle bool
}

var (
	declarations []declaration
	// named gives, for each table, the entries that go by a name.
	named [typeTable + 1]map[string][]entry
)

func declare(t table, implied *uint64, names []string) entry {
	e := entry(len(declarations))
	declarations = append(declarations, declaration{t, names, implied})
	if named[t] == nil {
		named[t] = map[string][]entry{}
	}
	for _, name := range names {
		named[t][name] = append(named[t][name], e)
	}
	return e
}

func field(names ...string) Field    { return Field{declare(fieldTable, nil, names)} }
func static(names ...string) Global  { return Global{declare(staticTable, nil, names)} }
func symbol(names ...string) Global  { return Global{declare(symbolTable, nil, names)} }
func flag(names ...string) Global    { return Global{declare(flagTable, nil, names)} }
func constant(names ...string) Const { return Const{declare(constTable, nil, names)} }
func sizeOf(names ...string) Const   { return Const{declare(typeTable, nil, names)} }

// flagOr declares a flag whose absence has a known meaning.
func flagOr(implied uint64, name string) Global {
	return Global{declare(flagTable, &implied, []string{name})}
}

// locate notes where the JVM has a name, for each entry that has no better one.
func (j *JVM) locate(t table, name []byte, find func() location) {
	for _, e := range named[t][string(name)] {
		rank := uint8(slices.Index(declarations[e].names, string(name)) + 1)
		if was := j.locations[e].rank; was == 0 || rank < was {
			j.locations[e] = find()
			j.locations[e].rank = rank
		}
	}
}
