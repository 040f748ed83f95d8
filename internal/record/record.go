// Package record defines the stream of records that every output is a view of,
// and its JSON Lines form. docs/records.md describes the fields for users.
//
// A value that is not known is a nil pointer, a nil slice or an empty string,
// and is absent in JSON. A record is never changed once it has been emitted.
package record

import "time"

// Format is the version of the JSON Lines form that this package writes.
const Format = 1

// Type is the value of a record's "type" field.
type Type string

// The types of record other than events.
const (
	TypeHeader  Type = "header"
	TypeJVM     Type = "jvm"
	TypeSample  Type = "sample"
	TypeSummary Type = "summary"
	TypeProfile Type = "profile"
	TypeMemory  Type = "memory"
	TypeExit    Type = "exit"

	TypeThreadDump Type = "thread_dump"
	TypeFinding    Type = "finding"
)

// constructors gives an empty record of each type. EventGroups adds the events.
var constructors = map[Type]func() Record{
	TypeHeader:  func() Record { return &Header{} },
	TypeJVM:     func() Record { return &JVM{} },
	TypeSample:  func() Record { return &Sample{} },
	TypeSummary: func() Record { return &Summary{} },
	TypeProfile: func() Record { return &profileLine{} },
	TypeMemory:  func() Record { return &Memory{} },
	TypeExit:    func() Record { return &Exit{} },

	TypeThreadDump: func() Record { return &ThreadDump{} },
	TypeFinding:    func() Record { return &FindingChange{} },
}

// Record is a pointer to one of the structs in constructors, or to a Profile in
// place of a profileLine.
type Record interface {
	Head() Meta
}

// Meta holds the fields that all records share. Time is the end of what the
// record describes. A header has neither Time nor PID.
type Meta struct {
	Type Type      `json:"type"`
	Time time.Time `json:"time,omitzero"`
	PID  int       `json:"pid,omitzero"`
}

// Head returns the shared fields.
func (m Meta) Head() Meta { return m }

// Sink consumes a stream of records. Write is called from one goroutine at a
// time. Flush marks a point at which what was written should become visible.
type Sink interface {
	Write(Record) error
	Flush() error
}

// Header is the first record of a stream.
type Header struct {
	Meta
	Format  int    `json:"format"`
	Version string `json:"version"`
	Host    string `json:"host"`
	Kernel  string `json:"kernel"`
	CPUs    int    `json:"cpus"`
	// Episodes says that the stream has a finding record wherever one is due.
	Episodes bool `json:"episodes,omitempty"`
}

// Exit says that a JVM ended. Its pid may name another JVM afterwards.
type Exit struct {
	Meta
	// Dropped says that only its observation ended, after a bug in jvmsight.
	Dropped bool `json:"dropped,omitempty"`
	Ending
}

// Value returns *p, or the zero value if p is nil.
func Value[T any](p *T) T {
	if p == nil {
		var zero T
		return zero
	}
	return *p
}
