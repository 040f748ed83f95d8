// Package metrics keeps a bounded set of series for each JVM in a stream of
// records, serves them to Prometheus and pushes them over OTLP. Readers copy
// the state and encode the copy, so a slow one never holds the stream up.
package metrics

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jvmsight/internal/record"
)

// Bounds on the exited JVMs that wait for their last snapshot.
const (
	maxExited    = 256
	maxExitedAge = 5 * time.Minute
	// maxScrapeWait bounds how long AwaitLastScrape waits.
	maxScrapeWait = time.Minute
)

// Config says what a Store exports.
type Config struct {
	Names Names
	// RolesOnly keeps thread names out of every series.
	RolesOnly bool
	// Cost, if set, measures our own process. It is called for each snapshot.
	Cost func() (cpu time.Duration, residentBytes int64, err error)
	// Dropped, if set, counts the JVMs that were dropped after a panic.
	Dropped *atomic.Int64
	// Died, if set, is given the summary of each JVM whose end was not orderly.
	Died func(*record.JVM, *record.Summary)
}

// reader is a set of the ways in which a Store is read.
type reader uint8

const (
	scraper reader = 1 << iota
	pusher
)

// Store is the record.Sink whose state Server and Pusher read. It is safe for
// concurrent use.
type Store struct {
	config  Config
	names   *convention
	started time.Time
	// scraped is signalled after each scrape.
	scraped chan struct{}

	mu      sync.Mutex
	header  *record.Header
	running map[int]*jvm
	exited  []*jvm // oldest first
	self    table
	readers reader
	scrapes [2]time.Time // the last, and the one before
}

// NewStore returns an empty Store.
func NewStore(config Config) *Store {
	return &Store{
		config: config, names: config.Names.convention(), started: time.Now(),
		scraped: make(chan struct{}, 1), running: map[int]*jvm{},
	}
}

// Write takes one record. It never fails.
func (s *Store) Write(r record.Record) error {
	if summary, ok := r.(*record.Summary); ok {
		s.announceDeath(summary)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := r.(type) {
	case *record.Header:
		s.header = r
		s.expectExits()
	case *record.JVM:
		s.describe(r)
	default:
		if j := s.running[r.Head().PID]; j != nil {
			s.update(j, r)
		}
	}
	return nil
}

// Flush does nothing: a record is visible once it is written.
func (s *Store) Flush() error { return nil }

func (s *Store) describe(info *record.JVM) {
	if j := s.running[info.PID]; j != nil {
		j.info = info
		return
	}
	// An earlier JVM with this pid could have the very same labels.
	s.exited = slices.DeleteFunc(s.exited, func(j *jvm) bool { return j.info.PID == info.PID })
	s.running[info.PID] = &jvm{
		names: s.names, info: info, since: info.Time,
		threadPools: threadPoolNames{rolesOnly: s.config.RolesOnly, named: map[threadPoolKey]string{}},
		operations:  map[labels]bool{},
		longestGC:   recentMax{values: map[labels][2]time.Duration{}},
	}
}

func (s *Store) update(j *jvm, r record.Record) {
	switch r := r.(type) {
	case *record.Sample:
		j.addSample(r)
	case *record.Pause:
		j.addPause(r)
	case *record.GC:
		j.addGC(r)
	case *record.FindingChange:
		j.addFinding(r)
	case *record.Exit:
		delete(s.running, r.PID)
		s.countExit(j.info, r)
		j.exited, j.unread = time.Now(), s.readers
		s.exited = append(s.exited, j)
		s.exited = slices.Delete(s.exited, 0, max(0, len(s.exited)-maxExited))
		s.evict()
	}
}

// evict drops the exited JVMs that have been read or have waited too long.
func (s *Store) evict() {
	s.exited = slices.DeleteFunc(s.exited, func(j *jvm) bool { return j.unread == 0 || time.Since(j.exited) > maxExitedAge })
}

func (s *Store) addReader(r reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers |= r
}

func (s *Store) observing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.header != nil
}

// snapshot is a copy of the series of one JVM, or of jvmsight if info is nil.
type snapshot struct {
	// source is for comparing and for markRead; its fields need the store's lock.
	source *jvm
	info   *record.JVM
	host   string
	// The counters cover since to taken.
	since, taken time.Time
	final        bool
	series       []series // sorted
}

// service names the application. It holds no command-line argument.
func (r *snapshot) service() string { return label(cmp.Or(r.info.Service, r.info.Name)) }

// read copies our own series, then by pid those of each JVM that by has to see.
func (s *Store) read(by reader) []snapshot {
	cost := s.cost()
	s.mu.Lock()
	s.evict()
	header, now := record.Value(s.header), time.Now()
	own := append(s.self.appendTo(cost),
		series{key: key{&buildInfo, labels{label(header.Version)}}, value: 1},
		series{key: key{family: &observed}, value: float64(len(s.running))})
	if s.config.Dropped != nil {
		own = append(own, series{key: key{family: &dropped}, value: float64(s.config.Dropped.Load())})
	}
	list := []snapshot{{host: header.Host, since: s.started, taken: now, series: own}}
	take := func(j *jvm) {
		list = append(list, snapshot{j, j.info, header.Host, j.since, now, !j.exited.IsZero(), j.series()})
	}
	for _, j := range s.running {
		take(j)
	}
	for _, j := range s.exited {
		if j.unread&by != 0 {
			take(j)
		}
	}
	s.mu.Unlock()

	slices.SortFunc(list[1:], func(a, b snapshot) int { return cmp.Compare(a.info.PID, b.info.PID) })
	for _, r := range list {
		slices.SortFunc(r.series, compareSeries)
	}
	return list
}

func (s *Store) cost() []series {
	if s.config.Cost == nil {
		return nil
	}
	cpu, resident, err := s.config.Cost()
	if err != nil {
		return nil
	}
	return []series{{key: key{family: &selfCPU}, value: float64(cpu)}, {key: key{family: &selfResident}, value: float64(resident)}}
}

// markRead notes that by has delivered the snapshots.
func (s *Store) markRead(by reader, snapshots ...snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range snapshots {
		if r.final {
			r.source.unread &^= by
		}
	}
	s.evict()
	if by == scraper {
		s.scrapes = [2]time.Time{time.Now(), s.scrapes[0]}
		select {
		case s.scraped <- struct{}{}:
		default:
		}
	}
}

func (s *Store) countPushes(result string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add(&s.self, &pushRequests, &n, result)
}

// AwaitLastScrape, if every JVM has exited, returns once they are scraped or
// the pace of the last two scrapes says that no other is coming. Before it
// waits, it passes the longest that it will to announce.
func (s *Store) AwaitLastScrape(ctx context.Context, announce func(time.Duration)) {
	s.mu.Lock()
	last, before, running := s.scrapes[0], s.scrapes[1], len(s.running)
	s.mu.Unlock()
	if running > 0 || before.IsZero() || !s.unscraped() {
		return
	}
	wait := min(maxScrapeWait, 2*last.Sub(before)-time.Since(last))
	if wait <= 0 {
		return
	}
	announce(wait)
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for s.unscraped() && ctx.Err() == nil {
		select {
		case <-s.scraped:
		case <-ctx.Done():
		}
	}
}

func (s *Store) unscraped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.exited, func(j *jvm) bool { return j.unread&scraper != 0 })
}
