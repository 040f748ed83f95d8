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
	blockSymbols      = 128
)

var unnamedKernel = record.Frame{Method: "[kernel]", Kind: record.FrameKernel}

// kernelSymbols holds /proc/kallsyms in compressed blocks, as few of its names are ever needed.
type kernelSymbols struct {
	mu       sync.Mutex
	blocks   []symbolBlock // by address
	inflater io.ReadCloser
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

// read takes lines such as "ffffffffc0a01000 t name\t[module]".
func (k *kernelSymbols) read(r io.Reader) {
	type symbol struct {
		addr       uint64
		start, end uint32 // in names
	}
	var symbols []symbol
	var names []byte
	for lines := bufio.NewScanner(r); lines.Scan(); {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		kind, name, _ := bytes.Cut(rest, []byte(" "))
		addr, err := strconv.ParseUint(string(number), 16, 64)
		// A __pfx_ symbol is the padding before a function.
		if err != nil || addr == 0 || !bytes.ContainsAny(kind, "tTwW") || bytes.HasPrefix(name, []byte("__pfx_")) {
			continue
		}
		symbols = append(symbols, symbol{addr, uint32(len(names)), uint32(len(names) + len(name))})
		names = append(names, name...)
	}
	// Of the names of one address, the kernel itself prints the first.
	slices.SortFunc(symbols, func(a, b symbol) int { return cmp.Or(cmp.Compare(a.addr, b.addr), cmp.Compare(a.start, b.start)) })
	symbols = slices.CompactFunc(symbols, func(a, b symbol) bool { return a.addr == b.addr })

	var plain []byte
	var packed bytes.Buffer
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // The level is valid.
	for block := range slices.Chunk(symbols, blockSymbols) {
		plain = plain[:0]
		previous := block[0].addr
		for _, s := range block {
			plain = binary.AppendUvarint(plain, s.addr-previous)
			plain = append(append(plain, names[s.start:s.end]...), '\n')
			previous = s.addr
		}
		packed.Reset()
		deflater.Reset(&packed)
		_, _ = deflater.Write(plain) // A buffer takes everything.
		_ = deflater.Close()
		k.blocks = append(k.blocks, symbolBlock{block[0].addr, bytes.Clone(packed.Bytes())})
	}
	k.inflater = flate.NewReader(&packed)
	k.byAddr, k.byName = map[uint64]*record.Frame{}, map[string]*record.Frame{"": &unnamedKernel}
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
	plain, _ := io.ReadAll(k.inflater)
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
