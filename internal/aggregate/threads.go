package aggregate

import (
	"cmp"
	"maps"
	"slices"

	"jvmsight/internal/record"
)

// maxLiveThreads bounds the threads kept from a recording that never reports
// their exits. It is above what jvmsight itself follows.
const maxLiveThreads = 1 << 18

// Pools sums thread pools by name and role. The zero value is ready to use.
type Pools struct {
	byKey map[threadPoolKey]*record.ThreadPool
}

type threadPoolKey struct {
	name string
	role record.Role
}

// Get returns the totals of a pool. Past record.MaxPools, new names share
// record.OtherPool.
func (p *Pools) Get(name string, role record.Role) *record.ThreadPool {
	key := threadPoolKey{name, role}
	if p.byKey[key] == nil && len(p.byKey) >= record.MaxPools {
		key = threadPoolKey{record.OtherPool, role.Known()}
	}
	threadPool := p.byKey[key]
	if threadPool == nil {
		if p.byKey == nil {
			p.byKey = map[threadPoolKey]*record.ThreadPool{}
		}
		threadPool = &record.ThreadPool{Name: key.name, Role: key.role}
		p.byKey[key] = threadPool
	}
	return threadPool
}

// List returns copies of the pools, busiest first.
func (p *Pools) List() []record.ThreadPool {
	list := make([]record.ThreadPool, 0, len(p.byKey))
	for _, threadPool := range p.byKey {
		list = append(list, *threadPool)
	}
	slices.SortFunc(list, func(a, b record.ThreadPool) int {
		return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Role, b.Role))
	})
	return list
}

// SortThreads puts the busiest thread first.
func SortThreads(threads []record.Thread) {
	slices.SortFunc(threads, func(a, b record.Thread) int {
		return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.TID, b.TID))
	})
}

type threadTotals struct {
	live        map[int]record.Thread
	exited      []record.Thread
	threadPools Pools
}

func (t *threadTotals) add(s *record.Sample) {
	if t.live == nil {
		t.live = map[int]record.Thread{}
	}
	// Exits go first: a tid can be used again within one interval.
	for _, exited := range []bool{true, false} {
		for _, now := range s.Threads {
			if now.Exited == exited {
				t.addThread(now)
			}
		}
	}
	if len(t.exited) > 2*record.MaxExitedThreads {
		t.trimExited()
	}
	for _, p := range s.ThreadPools {
		threadPool := t.threadPools.Get(p.Name, p.Role)
		threadPool.Exited += p.Exited
		threadPool.Live = p.Live
		threadPool.CPU += p.CPU
		threadPool.Wait += p.Wait
		Sum(&threadPool.AllocatedBytes, p.AllocatedBytes)
		if p.States != nil {
			threadPool.States = new(p.States.Plus(record.Value(threadPool.States)))
		}
	}
}

func (t *threadTotals) addThread(now record.Thread) {
	was, known := t.live[now.TID]
	now.CPU += was.CPU
	now.User += was.User
	now.System += was.System
	now.Wait += was.Wait
	Sum(&now.AllocatedBytes, was.AllocatedBytes)
	switch {
	case now.Exited:
		delete(t.live, now.TID)
		t.exited = append(t.exited, now)
	case known || len(t.live) < maxLiveThreads:
		t.live[now.TID] = now
	}
}

func (t *threadTotals) trimExited() {
	SortThreads(t.exited)
	t.exited = t.exited[:min(len(t.exited), record.MaxExitedThreads)]
}

func (t *threadTotals) lists() ([]record.Thread, []record.ThreadPool) {
	t.trimExited()
	threads := make([]record.Thread, 0, len(t.live)+len(t.exited))
	threads = append(slices.AppendSeq(threads, maps.Values(t.live)), t.exited...)
	SortThreads(threads)
	for _, threadPool := range t.threadPools.byKey {
		threadPool.Threads = threadPool.Exited
	}
	for _, thread := range t.live {
		t.threadPools.Get(thread.Pool, thread.Role).Threads++
	}
	return threads, t.threadPools.List()
}
