package kernel

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"jvmsight/internal/proc"
)

// taskIterators batches the walks over every task of the host: JVMs that are attached
// at the same time share one.
type taskIterators struct {
	mu      sync.Mutex
	waiting []*Watch

	running  sync.Mutex
	threads  map[uint32][]Thread // by serial
	tgids    map[uint32]uint32
	listedAt time.Duration
}

func (k *Kernel) takeBaseline(w *Watch) ([]Thread, error) {
	p := &k.tasks
	p.mu.Lock()
	p.waiting = append(p.waiting, w)
	p.mu.Unlock()

	p.running.Lock()
	defer p.running.Unlock()
	var err error
	if _, served := p.threads[w.serial]; !served {
		p.mu.Lock()
		batch := p.waiting
		p.waiting = nil
		p.mu.Unlock()
		if p.threads == nil {
			p.threads = map[uint32][]Thread{}
		}
		for _, waiting := range batch {
			atomic.StoreUint32(&waiting.state.WantsBaseline, 1)
		}
		err = iterate(k.core[BPFProgTakeBaselines], func(t *BPFBaseline) {
			p.threads[t.Thread.Serial] = append(p.threads[t.Thread.Serial], t.Thread.decode(t.Key))
		})
		for _, waiting := range batch {
			atomic.StoreUint32(&waiting.state.WantsBaseline, 0)
		}
	}
	threads := p.threads[w.serial]
	delete(p.threads, w.serial)
	if err == nil && len(threads) == 0 && atomic.LoadUint64(&w.state.UntrackedThreads) == 0 {
		err = proc.ErrNotFound
	}
	return threads, err
}

// kernelPID translates a pid of our namespace into the kernel's own.
func (k *Kernel) kernelPID(pid int) (uint32, error) {
	if k.state.PidLevel == 0 {
		return uint32(pid), nil
	}
	p, asked := &k.tasks, Now()
	p.running.Lock()
	defer p.running.Unlock()
	if p.listedAt < asked {
		started, tgids := Now(), map[uint32]uint32{}
		if err := iterate(k.core[BPFProgListProcesses], func(ids *BPFProcessIds) { tgids[ids.Pid] = ids.Tgid }); err != nil {
			return 0, fmt.Errorf("list processes: %w", err)
		}
		p.tgids, p.listedAt = tgids, started
	}
	tgid, ok := p.tgids[uint32(pid)]
	if !ok {
		return 0, proc.ErrNotFound
	}
	return tgid, nil
}

// iterate runs a task iterator and calls each for every item that it writes.
func iterate[T BPFBaseline | BPFProcessIds](program *ebpf.Program, each func(*T)) error {
	iter, err := link.AttachIter(link.IterOptions{Program: program})
	if err != nil {
		return err
	}
	defer iter.Close() //nolint:errcheck // Only read.
	file, err := iter.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	var item T
	raw, in := unsafe.Slice((*byte)(unsafe.Pointer(&item)), unsafe.Sizeof(item)), bufio.NewReaderSize(file, 32<<10)
	for {
		_, err := io.ReadFull(in, raw)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		each(&item)
	}
}
