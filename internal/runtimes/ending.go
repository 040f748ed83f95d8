package runtimes

import "jvmsight/internal/record"

// Witness is a runtime that sees its own part in its end.
type Witness interface {
	// Ending is called once the process has gone, and all its events have been decoded.
	Ending() Ending
}

// Ending is what a runtime saw of its end. Nil is not seen.
type Ending struct {
	// HaltedBy called System.exit or Runtime.halt.
	HaltedBy *record.ThreadRef
	Crash    *Crash
}

// Crash is the first fatal error that a runtime reported. It has a Signal or an Error.
type Crash struct {
	Signal int
	Error  record.FatalError
	Thread *record.ThreadRef
	Frame  *record.Frame
	// File is its report, as the process names it.
	File string
}
