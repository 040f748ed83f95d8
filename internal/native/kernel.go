package native

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"jvmsight/internal/record"
)

const (
	// maxKernelFunction bounds a symbol that nothing follows closely, since kallsyms has no sizes.
	maxKernelFunction = 64 << 10
	blockBytes        = 2048 // before compression
)

var unnamedKernel = record.Frame{Method: "[kernel]", Kind: record.FrameKernel}

// kernelSymbols holds /proc/kallsyms in compressed blocks, as few of its names are ever needed.
type kernelSymbols struct {
	mu       sync.Mutex
	blocks   []symbolBlock // by address
	inflater io.ReadCloser
	plain    bytes.Buffer             // the block that was last read
	byAddr   map[uint64]*record.Frame // nil until the symbols are read
	byName   map[string]*record.Frame
}

// symbolBlock has, for each symbol, its distance from the previous one as a varint, its name and a newline.
type symbolBlock struct {
	start    uint64
	deflated []byte
}

// Kernel names an address in the kernel. A frame's File is its module, if it has one.
// The name is "[kernel]" if the kernel hides its addresses.
func (f *Files) Kernel(addr uint64) *record.Frame {
	k := &f.kernel
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byAddr == nil {
		file, _ := os.Open("/proc/kallsyms") // A nil file reads as one without symbols.
		k.read(file)
		file.Close()
	}
	return k.frame(addr)
}

// read takes lines such as "ffffffffc0a01000 t name\t[module]". The kernel's own come in order, and are not held.
func (k *kernelSymbols) read(r io.Reader) {
	type symbol struct {
		addr uint64
		name []byte
	}
	var ofModules []symbol
	var w blockWriter
	w.deflater, _ = flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	for lines := bufio.NewScanner(r); lines.Scan(); {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		kind, name, _ := bytes.Cut(rest, []byte(" "))
		addr, err := strconv.ParseUint(string(number), 16, 64)
		switch {
		case err != nil || addr == 0 || !bytes.ContainsAny(kind, "tTwW"):
		case bytes.HasPrefix(name, []byte("__pfx_")): // the padding before a function
		case bytes.ContainsRune(name, '\t'):
			ofModules = append(ofModules, symbol{addr, bytes.Clone(name)})
		default:
			w.add(addr, name)
		}
	}
	slices.SortStableFunc(ofModules, func(a, b symbol) int { return cmp.Compare(a.addr, b.addr) })
	for _, s := range ofModules {
		w.add(s.addr, s.name)
	}
	w.flush()
	k.blocks = w.blocks
	slices.SortFunc(k.blocks, func(a, b symbolBlock) int { return cmp.Compare(a.start, b.start) })
	k.inflater = flate.NewReader(&k.plain)
	k.byAddr, k.byName = map[uint64]*record.Frame{}, map[string]*record.Frame{"": &unnamedKernel}
}

// blockWriter packs symbols that are near each other, and in order, into blocks.
type blockWriter struct {
	blocks      []symbolBlock
	start, last uint64 // of the symbols in plain
	plain       []byte
	packed      bytes.Buffer
	deflater    *flate.Writer
}

func (w *blockWriter) add(addr uint64, name []byte) {
	if addr == w.last {
		return // Of the names of one address, the kernel itself prints the first.
	}
	if len(w.plain) == 0 || len(w.plain) >= blockBytes || addr-w.last >= maxKernelFunction {
		w.flush()
		w.start, w.last = addr, addr
	}
	w.plain = binary.AppendUvarint(w.plain, addr-w.last)
	w.plain = append(append(w.plain, name...), '\n')
	w.last = addr
}

func (w *blockWriter) flush() {
	if len(w.plain) == 0 {
		return
	}
	w.packed.Reset()
	w.deflater.Reset(&w.packed)
	_, _ = w.deflater.Write(w.plain) // A buffer takes everything.
	_ = w.deflater.Close()
	w.blocks = append(w.blocks, symbolBlock{w.start, bytes.Clone(w.packed.Bytes())})
	w.plain = w.plain[:0]
}

func (k *kernelSymbols) frame(addr uint64) *record.Frame {
	if known, ok := k.byAddr[addr]; ok {
		return known
	}
	name := k.name(addr)
	// BPF programs come and go, so the one that was listed may have left its place to another.
	if strings.HasSuffix(name, "\t[bpf]") {
		name = "[bpf]"
	}
	if k.byName[name] == nil {
		method, module, _ := strings.Cut(name, "\t")
		k.byName[name] = &record.Frame{Method: method, File: strings.Trim(module, "[]"), Kind: record.FrameKernel}
	}
	if len(k.byAddr) >= maxSites {
		clear(k.byAddr)
	}
	k.byAddr[addr] = k.byName[name]
	return k.byName[name]
}

// name returns the rest of the line of the last symbol at or before addr, or "".
func (k *kernelSymbols) name(addr uint64) string {
	after := sort.Search(len(k.blocks), func(i int) bool { return k.blocks[i].start > addr })
	if after == 0 {
		return ""
	}
	block := k.blocks[after-1]
	_ = k.inflater.(flate.Resetter).Reset(bytes.NewReader(block.deflated), nil) // We wrote these bytes.
	k.plain.Reset()
	_, _ = k.plain.ReadFrom(k.inflater)
	plain := k.plain.Bytes()
	start := block.start
	var name []byte
	for len(plain) > 0 {
		distance, n := binary.Uvarint(plain)
		if start+distance > addr {
			break
		}
		start += distance
		name, plain, _ = bytes.Cut(plain[n:], []byte("\n"))
	}
	if addr-start >= maxKernelFunction {
		return ""
	}
	return string(name)
}
