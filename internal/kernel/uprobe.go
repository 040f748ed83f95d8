package kernel

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cilium/ebpf/link"
)

// probeRegistry is what JVMs share. Its lock is never held across anything that can block.
type probeRegistry struct {
	mu         sync.Mutex
	tableUsers map[uint64]int
	files      map[fileKey]*fileProbes
	links      map[*probeSet][]io.Closer
}

// probeSet is the uprobes of one group, on one process or shared by all that map the file.
type probeSet struct {
	shared   bool
	users    int // of a shared one
	detached atomic.Bool
}

// fileKey stands for one group in the files that may be one inode. An overlay mount
// gives a file another device, so the device is no part of it.
type fileKey struct {
	offsets uint64 // a hash
	inode   uint32
	size    int64
}

func (g *ProbeGroup) key() (fileKey, error) {
	info, err := g.File.Stat()
	if err != nil {
		return fileKey{}, err
	}
	return fileKey{hashOf(g.offsets()), uint32(info.Sys().(*syscall.Stat_t).Ino), info.Size()}, nil
}

func (g *ProbeGroup) offsets() (offsets []uint64) {
	for _, site := range g.Sites {
		offsets = append(offsets, site.Offset)
	}
	return offsets
}

// fileProbes sees to it that no process has both shared probes and its own, which would double each hit.
type fileProbes struct {
	key     fileKey
	watches int // guarded by the registry's lock
	// perProcess rules out a new shared set, once a JVM has needed its own or none.
	perProcess atomic.Bool

	mu  sync.Mutex // held only to attach to the whole file or detach from it, which all its JVMs must wait for
	set *probeSet
}

func (r *probeRegistry) retainFile(key fileKey) *fileProbes {
	if r.files[key] == nil {
		r.files[key] = &fileProbes{key: key}
	}
	r.files[key].watches++
	return r.files[key]
}

func (r *probeRegistry) releaseFile(f *fileProbes) {
	f.watches--
	if f.watches == 0 {
		delete(r.files, f.key)
	}
}

// share joins the shared set or attaches one. It returns nil if there is to be none.
func (f *fileProbes) share(k *Kernel, g *probeGroup) (set *probeSet, joined bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.set != nil && !f.set.detached.Load():
		f.set.users++
		return f.set, true, nil
	case f.perProcess.Load():
		return nil, false, nil
	}
	f.set, err = k.attach(g, 0)
	return f.set, false, err
}

func (f *fileProbes) leave(k *Kernel, set *probeSet, evict bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	set.users--
	if evict {
		f.perProcess.Store(true)
	}
	if evict || set.users == 0 {
		k.detach(set)
	}
}

// attach probes one process or, if pid is 0, all.
func (k *Kernel) attach(g *probeGroup, pid int) (*probeSet, error) {
	links, err := g.openLinks(pid, k.loader.release.hasMultiLink())
	if err != nil {
		return nil, fmt.Errorf("attach uprobe: %w", err)
	}
	set := &probeSet{shared: pid == 0, users: 1}
	k.probes.mu.Lock()
	defer k.probes.mu.Unlock()
	k.probes.links[set] = links
	return set, nil
}

func (g *probeGroup) openLinks(pid int, multi bool) ([]io.Closer, error) {
	code, err := link.OpenExecutable(fmt.Sprintf("/proc/self/fd/%d", g.File.Fd()))
	if err != nil {
		return nil, err
	}
	if multi {
		attached, err := code.UprobeMulti(nil, g.program, &link.UprobeMultiOptions{Addresses: g.offsets(), PID: uint32(pid)})
		return []io.Closer{attached}, err
	}
	var links []io.Closer
	for _, offset := range g.offsets() {
		attached, err := code.Uprobe("jvmsight", g.program, &link.UprobeOptions{Address: offset, PID: pid})
		if err != nil {
			return nil, errors.Join(err, closeAll(links))
		}
		links = append(links, attached)
	}
	return links, nil
}

func (k *Kernel) detach(set *probeSet) {
	set.detached.Store(true)
	k.probes.mu.Lock()
	links := k.probes.links[set]
	delete(k.probes.links, set)
	k.probes.mu.Unlock()
	_ = closeAll(links) // Closing a descriptor releases it whatever it returns.
}

func (r *probeRegistry) takeLinks() (links []io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, set := range r.links {
		links = append(links, set...)
	}
	clear(r.links)
	return links
}
