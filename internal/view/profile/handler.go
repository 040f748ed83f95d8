package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"jvmsight/internal/record"
)

// Route is where pprof's clients ask for a CPU profile.
const Route = "/debug/pprof/profile"

const (
	defaultSeconds = 30
	maxSeconds     = 300
	maxPulls       = 4
	// lastRecordWait is how long a JVM that is stuck may hold up an answer.
	lastRecordWait = 2 * time.Second
	writeTimeout   = 30 * time.Second
)

// Sampler makes a JVM's profile records come until stop is called.
type Sampler func(pid int) (stop func(), err error)

// Handler answers Route. It is a record.Sink for the stream that its Sampler adds to.
type Handler struct {
	sample Sampler
	slots  chan struct{}

	mu    sync.Mutex
	jvms  map[int]*record.JVM
	pulls map[*pull]bool
}

// pull is one request. The Handler's lock guards it.
type pull struct {
	profile  *Profile
	from, to time.Time
	// awaited holds the pids from which more samples may come. complete is closed when the last has gone.
	awaited  map[int]bool
	complete chan struct{}
	// stopped holds the pids whose sampling has ended, so that none of their samples is left behind.
	stopped map[int]bool
}

// NewHandler returns a Handler that knows of no JVM yet.
func NewHandler(sample Sampler) *Handler {
	return &Handler{sample: sample, slots: make(chan struct{}, maxPulls), jvms: map[int]*record.JVM{}, pulls: map[*pull]bool{}}
}

// Write gives a record to the requests that wait for it.
func (h *Handler) Write(r record.Record) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch r := r.(type) {
	case *record.JVM:
		h.jvms[r.PID] = r
	case *record.Summary:
		delete(h.jvms, r.PID)
	}
	for p := range h.pulls {
		if p.awaited[r.Head().PID] {
			p.take(r)
		}
	}
	return nil
}

// Flush does nothing.
func (h *Handler) Flush() error { return nil }

func (p *pull) take(r record.Record) {
	head := r.Head()
	switch r := r.(type) {
	case *record.JVM:
		p.profile.jvm(r.PID).JVM = r
	case *record.Profile:
		p.profile.merge(within(r, p.from, p.to))
	}
	intervalEnded := head.Type == record.TypeProfile || head.Type == record.TypeSample
	if head.Type == record.TypeSummary || intervalEnded && !head.Time.Before(p.to) {
		p.release(head.PID)
	}
}

func (p *pull) release(pid int) {
	if p.awaited[pid] && len(p.awaited) == 1 {
		close(p.complete)
	}
	delete(p.awaited, pid)
}

// fail gives a pid up, for a reason that the answer tells.
func (p *pull) fail(pid int, reason string) {
	failed := *p.profile.jvm(pid).JVM
	failed.Sources, failed.Unavailable = nil, map[record.Capability]string{record.CapStacks: reason}
	p.take(&failed)
	p.release(pid)
}

// within returns the part of a record that lies between two times.
func within(r *record.Profile, from, to time.Time) *record.Profile {
	part := *r
	part.Samples = slices.DeleteFunc(slices.Clone(r.Samples), func(s record.StackSample) bool { return s.Time.Before(from) || s.Time.After(to) })
	excess := max(0, r.Time.Sub(to))
	part.Time = r.Time.Add(-excess)
	part.Duration = max(0, min(r.Duration-excess, part.Time.Sub(from)))
	return &part
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	length, pid, err := parseQuery(r.URL.Query())
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	default:
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("%d profiles are being taken already: ask again when one has ended", maxPulls))
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(length + writeTimeout)) // It fails only if the client has gone.
	profile := h.collect(r.Context(), pid, length)
	switch {
	case pid != 0 && !profile.HasJVM():
		refuse(w, http.StatusNotFound, fmt.Sprintf("pid %d is not a JVM that this server watches; jvmsight ps lists the pids", pid))
	case !profile.Sampled() && profile.Unavailable() != "":
		refuse(w, http.StatusServiceUnavailable, profile.Unavailable())
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", `attachment; filename="profile.pb.gz"`)
		_ = profile.Render(w) // Nobody is left to tell.
	}
}

// collect samples one JVM, or for pid 0 all that are known now. It ends early if they all do, or ctx.
func (h *Handler) collect(ctx context.Context, pid int, length time.Duration) *Profile {
	now := time.Now()
	p := &pull{
		profile: New(Options{Event: CPU, Format: Pprof}), from: now, to: now.Add(length),
		awaited: map[int]bool{}, complete: make(chan struct{}), stopped: map[int]bool{},
	}
	sampling, cancel := context.WithDeadline(ctx, p.to)
	defer cancel()
	h.mu.Lock()
	for _, each := range slices.Sorted(maps.Keys(h.jvms)) {
		if pid == 0 || pid == each {
			p.awaited[each] = true
			p.take(h.jvms[each])
			go h.sampleUntil(sampling, p, each)
		}
	}
	h.pulls[p] = true
	if len(p.awaited) == 0 {
		close(p.complete)
	}
	h.mu.Unlock()
	select {
	case <-p.complete:
	case <-ctx.Done():
	case <-time.After(length + lastRecordWait):
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.pulls, p)
	for each := range p.awaited {
		if !p.stopped[each] {
			p.fail(each, "samples were not ready in time for this answer: ask again")
		}
	}
	clear(p.awaited)
	p.profile.start, p.profile.end = p.from, p.from.Add(min(length, time.Since(p.from)))
	return p.profile
}

func (h *Handler) sampleUntil(ctx context.Context, p *pull, pid int) {
	stop, err := h.sample(pid)
	if err == nil {
		<-ctx.Done()
		stop()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p.stopped[pid] = true
	if err != nil && p.awaited[pid] {
		p.fail(pid, err.Error())
	}
}

func parseQuery(query url.Values) (length time.Duration, pid int, err error) {
	seconds, err := strconv.ParseFloat(cmp.Or(query.Get("seconds"), strconv.Itoa(defaultSeconds)), 64)
	if valid := seconds > 0 && seconds <= maxSeconds; err != nil || !valid {
		return 0, 0, fmt.Errorf("seconds must be a number above 0 and at most %d", maxSeconds)
	}
	if query.Has("pid") {
		pid, err = strconv.Atoi(query.Get("pid"))
		if err != nil || pid <= 0 {
			return 0, 0, errors.New("pid must be one process id; leave it out for every JVM")
		}
	}
	return time.Duration(seconds * float64(time.Second)), pid, nil
}

// refuse sets the header without which go tool pprof does not show the message.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("X-Go-Pprof", "1")
	http.Error(w, message, status)
}
