// Package jfr writes records as Flight Recorder files, one for each JVM.
//
// A file is a series of chunks, each with its own metadata and constants. A
// chunk is built in memory and appended whole, so the file can be read while it
// grows and needs no closing step. docs/jfr.md lists the events.
package jfr

import (
	"errors"
	"io"
	"sync"
	"time"

	"jvmsight/internal/record"
)

// A chunk is written when it reaches either limit.
const (
	maxChunkSize = 1 << 20 // bytes of events and constants
	maxChunkAge  = 3 * time.Second
)

// File is where one JVM's recording goes. It starts empty.
type File interface {
	io.WriteCloser
	Truncate(size int64) error
}

// Writer is a [record.Sink]. After an error it writes no more records, and each
// call returns that error.
type Writer struct {
	create   func(*record.JVM) (File, error)
	metadata buffer

	mu      sync.Mutex // the timer runs on a goroutine of its own
	header  *record.Header
	outputs map[int]*output // by pid
	timer   *time.Timer     // non-nil while records are waiting
	err     error
}

// output is a recording and its file.
type output struct {
	*recording
	file   File
	size   int64
	failed bool
}

// NewWriter returns a Writer that calls create at the first record of each JVM.
// It closes the file at the JVM's summary, or in Close.
func NewWriter(create func(*record.JVM) (File, error)) *Writer {
	_, zoneOffset := time.Now().Zone()
	return &Writer{
		create:   create,
		metadata: encodeMetadata(time.Duration(zoneOffset) * time.Second),
		header:   &record.Header{},
		outputs:  map[int]*output{},
	}
}

// Write adds a record. A JVM's first chunk is written at once, as the sign that
// it is being recorded.
func (w *Writer) Write(rec record.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.write(rec)
	}
	return w.err
}

func (w *Writer) write(rec record.Record) error {
	pid := rec.Head().PID
	out := w.outputs[pid]
	switch rec := rec.(type) {
	case *record.Header:
		w.header = rec
	case *record.JVM:
		if out == nil {
			return w.open(rec)
		}
	}
	if out == nil {
		return nil
	}
	out.write(rec)
	switch rec.(type) {
	case *record.Summary, *record.Exit:
		delete(w.outputs, pid)
		return out.close(w.metadata)
	}
	if out.chunk.size() >= maxChunkSize {
		return out.rotate(w.metadata)
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(maxChunkAge, w.rotateAll)
	}
	return nil
}

func (w *Writer) open(jvm *record.JVM) error {
	file, err := w.create(jvm)
	if err != nil {
		return err
	}
	out := &output{recording: newRecording(w.header, jvm), file: file}
	w.outputs[jvm.PID] = out
	out.write(jvm)
	return out.rotate(w.metadata)
}

func (w *Writer) rotateAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	for _, out := range w.outputs {
		if w.err == nil && len(out.events) > 0 {
			w.err = out.rotate(w.metadata)
		}
	}
}

// Flush only reports an earlier error. Every chunk repeats the metadata, so
// chunks are written by size and age instead.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// Close writes what is waiting and closes the files.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	for pid, out := range w.outputs {
		delete(w.outputs, pid)
		if err := out.close(w.metadata); w.err == nil {
			w.err = err
		}
	}
	return w.err
}

// rotate appends the chunk with one write. The JDK rejects a file that ends in
// part of a chunk, so a write that fails is undone.
func (o *output) rotate(metadata buffer) error {
	o.describe()
	n, err := o.file.Write(o.encode(metadata))
	if err == nil {
		o.size += int64(n)
		return nil
	}
	o.failed = true
	if n > 0 {
		err = errors.Join(err, o.file.Truncate(o.size))
	}
	return err
}

func (o *output) close(metadata buffer) (err error) {
	o.endCycles()
	if len(o.events) > 0 && !o.failed {
		err = o.rotate(metadata)
	}
	return errors.Join(err, o.file.Close())
}
