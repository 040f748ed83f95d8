package kernel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cilium/ebpf/link"
)

// Target is the code of one JVM.
type Target struct {
	File   *os.File
	Memory io.ReaderAt
	Bias   uint64
	Sites  []Site
	// Shared asks for probes on the file rather than on the process: one set then
	// serves all its JVMs, and detaching takes as long for many as for one.
	Shared bool
}

// Probes are the uprobes of one JVM.
type Probes struct {
	w      *Watch
	target Target
	table  *siteTable
	file   *probedFile
	sets   [GroupCount]*probeSet
}

// probeSet is the links of one group, on one process or on a file.
type probeSet struct {
	group    Group
	users    int
	detached atomic.Bool
}

// probedFile stands for the files that may be one inode. An overlay mount gives
// a file another device, so the device is no part of its key.
type probedFile struct {
	key   fileKey
	users int

	mu      sync.Mutex // held while attaching and detaching, which are slow
	shared  []*probeSet
	private Groups // shed for some JVM, so never again put on the whole file
}

type fileKey struct {
	table uint64
	inode uint32
	size  int64
}

type probeRegistry struct {
	mu     sync.Mutex
	lastID uint64
	tables []*siteTable
	files  map[fileKey]*probedFile
	links  map[*probeSet][]io.Closer
}

// Probes prepares the probes of a JVM. Nothing is attached until Enable.
func (w *Watch) Probes(target Target) (*Probes, error) {
	info, err := target.File.Stat()
	if err != nil {
		return nil, err
	}
	table, err := w.k.acquireTable(target.Sites)
	if err != nil {
		return nil, err
	}
	key := fileKey{table.id, uint32(info.Sys().(*syscall.Stat_t).Ino), info.Size()}
	r := &w.k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.files == nil {
		r.files, r.links = map[fileKey]*probedFile{}, map[*probeSet][]io.Closer{}
	}
	if r.files[key] == nil {
		r.files[key] = &probedFile{key: key}
	}
	r.files[key].users++
	w.State.Library, w.State.Bias = table.id, target.Bias
	w.probes = &Probes{w: w, target: target, table: table, file: r.files[key]}
	return w.probes, nil
}

// Enable attaches exactly the wanted groups. One that is dropped leaves the
// process even if its set was shared; the other JVMs find that out from Intact.
func (p *Probes) Enable(wanted Groups) error {
	p.file.mu.Lock()
	defer p.file.mu.Unlock()
	var enabled Groups
	var errs []error
	var dropped []*probeSet
	for g := range GroupCount {
		set := p.sets[g]
		switch {
		case !wanted.Has(g) && set != nil:
			p.file.private |= GroupsOf(g)
			p.sets[g], dropped = nil, append(dropped, set)
		case wanted.Has(g) && (set == nil || set.detached.Load()):
			var err error
			p.sets[g], err = p.acquire(g)
			errs = append(errs, err)
		}
		if p.sets[g] != nil {
			enabled |= GroupsOf(g)
		}
	}
	atomic.StoreUint32(&p.w.State.Groups, uint32(enabled))
	p.detach(dropped)
	if !enabled.Has(GroupPauses) {
		atomic.StoreUint64(&p.w.State.Pause.Begin, 0)
	}
	return errors.Join(errs...)
}

// Enabled returns the groups that Enable attached.
func (p *Probes) Enabled() Groups { return Groups(atomic.LoadUint32(&p.w.State.Groups)) }

// Intact is false if a shared set was detached for another JVM's sake. Enable
// then gives this JVM a set of its own.
func (p *Probes) Intact() bool {
	return !slices.ContainsFunc(p.sets[:], func(set *probeSet) bool { return set != nil && set.detached.Load() })
}

// acquire returns nil for a group that has no sites.
func (p *Probes) acquire(g Group) (*probeSet, error) {
	sites := slices.DeleteFunc(slices.Clone(p.target.Sites), func(s Site) bool { return s.Group != g })
	if len(sites) == 0 {
		return nil, nil
	}
	pid := p.w.pid
	if p.target.Shared && !p.file.private.Has(g) {
		pid = 0
		if i := slices.IndexFunc(p.file.shared, func(s *probeSet) bool { return s.group == g }); i >= 0 {
			// Copies of a file system, such as snapshots, have equal keys and different inodes.
			if p.planted(sites[0]) {
				p.file.shared[i].users++
				return p.file.shared[i], nil
			}
			pid = p.w.pid
		}
	}
	links, err := p.w.k.attach(p.target.File, sites, pid)
	if err != nil {
		return nil, fmt.Errorf("attach uprobe: %w", err)
	}
	set := &probeSet{group: g, users: 1}
	if pid == 0 {
		p.file.shared = append(p.file.shared, set)
	}
	r := &p.w.k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[set] = links
	return set, nil
}

// planted reports whether the process has a breakpoint at a site.
func (p *Probes) planted(site Site) bool {
	var mapped, stored [4]byte
	_, errMapped := p.target.Memory.ReadAt(mapped[:], int64(p.target.Bias+site.Addr))
	_, errStored := p.target.File.ReadAt(stored[:], int64(site.Offset))
	return errMapped == nil && errStored == nil && !bytes.Equal(mapped[:], stored[:])
}

// attach uses one link for all sites where it can. Before 6.10 such a link
// misses the threads other than the first when it is filtered by pid.
func (k *Kernel) attach(file *os.File, sites []Site, pid int) ([]io.Closer, error) {
	code, err := link.OpenExecutable(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	if err != nil {
		return nil, err
	}
	if k.multiLink {
		opts := &link.UprobeMultiOptions{PID: uint32(pid)}
		for _, site := range sites {
			opts.Addresses = append(opts.Addresses, site.Offset)
		}
		attached, err := code.UprobeMulti(nil, k.objects.OnProbe, opts)
		return []io.Closer{attached}, err
	}
	var links []io.Closer
	for _, site := range sites {
		attached, err := code.Uprobe("jvmsight", k.objects.OnProbe, &link.UprobeOptions{Address: site.Offset, PID: pid})
		if err != nil {
			return nil, errors.Join(err, closeAll(links))
		}
		links = append(links, attached)
	}
	return links, nil
}

func (p *Probes) detach(sets []*probeSet) {
	r := &p.w.k.probes
	var links []io.Closer
	r.mu.Lock()
	for _, set := range sets {
		set.detached.Store(true)
		links = append(links, r.links[set]...)
		delete(r.links, set)
	}
	r.mu.Unlock()
	p.file.shared = slices.DeleteFunc(p.file.shared, func(s *probeSet) bool { return s.detached.Load() })
	_ = closeAll(links) // Closing a descriptor releases it whatever it returns.
}

func (p *Probes) close() {
	p.file.mu.Lock()
	var unused []*probeSet
	for _, set := range p.sets {
		if set != nil {
			if set.users--; set.users == 0 {
				unused = append(unused, set)
			}
		}
	}
	p.detach(unused)
	p.file.mu.Unlock()

	r := &p.w.k.probes
	r.mu.Lock()
	if p.file.users--; p.file.users == 0 {
		delete(r.files, p.file.key)
	}
	r.mu.Unlock()
	p.w.k.releaseTable(p.table)
}

func (r *probeRegistry) takeAll() (links []io.Closer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, set := range r.links {
		links = append(links, set...)
	}
	clear(r.links)
	return links
}
