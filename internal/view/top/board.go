// Package top is the live terminal view. A Board takes records, and Run shows
// it; a slow or frozen screen never holds the records back.
package top

import (
	"slices"
	"sync"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const maxNotices = 20

// Board is the record.Sink behind the screen. It is safe for concurrent use.
type Board struct {
	changed     chan struct{}
	requestDump func(pid int)

	mu       sync.Mutex
	header   record.Header
	now      time.Time
	trackers map[int]*tracker
	serial   int
	followed int // a serial
	notices  []string
	noticed  time.Time
}

// snapshot is what a Board held at one moment. It never changes.
type snapshot struct {
	header record.Header
	now    time.Time
	jvms   []*jvm
	// notice is the latest message, while it is recent.
	notice string
}

// NewBoard returns an empty Board. requestDump must return at once, and have a thread dump written later.
func NewBoard(requestDump func(pid int)) *Board {
	return &Board{changed: make(chan struct{}, 1), requestDump: requestDump, trackers: map[int]*tracker{}}
}

// Write takes one record. It never fails.
func (b *Board) Write(r record.Record) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	pid := r.Head().PID
	if r.Head().Time.After(b.now) {
		b.now = r.Head().Time
	}
	switch r := r.(type) {
	case *record.Header:
		b.header = *r
		return nil
	case *record.Summary:
		if t := b.trackers[pid]; t != nil && r.Exit != nil {
			b.notice(diagnose.Obituary(t.info, &r.Period))
		}
	case *record.Exit:
		delete(b.trackers, pid)
	case *record.JVM:
		if b.trackers[pid] == nil {
			b.serial++
			b.trackers[pid] = newTracker(b.serial, pid)
		}
	}
	if t := b.trackers[pid]; t != nil {
		t.add(r)
		if r.Head().Type == record.TypeSample {
			b.askForDump(t, false)
		}
	}
	return nil
}

// Flush asks for the screen to be drawn again, without waiting for it.
func (b *Board) Flush() error {
	b.notify()
	return nil
}

// Notice shows a one-line message for a few seconds.
func (b *Board) Notice(message string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notice(message)
}

func (b *Board) notice(message string) {
	b.notices, b.noticed = appendLast(b.notices, message, maxNotices), time.Now()
	b.notify()
}

// Notices returns the latest messages, oldest first, so that they can be
// printed once the terminal is restored.
func (b *Board) Notices() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.notices)
}

func (b *Board) notify() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

func (b *Board) snapshot() snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := snapshot{header: b.header, now: b.now}
	if time.Since(b.noticed) < 8*time.Second {
		s.notice = units.Text(b.notices[len(b.notices)-1])
	}
	for _, t := range b.trackers {
		s.jvms = append(s.jvms, new(t.jvm))
	}
	slices.SortFunc(s.jvms, func(a, b *jvm) int { return a.info.PID - b.info.PID })
	return s
}

// appendLast appends v and keeps the last limit elements. It overwrites none,
// so a snapshot may go on reading the slice it was given.
func appendLast[T any](list []T, v T, limit int) []T {
	list = append(list, v)
	return list[max(0, len(list)-limit):]
}
