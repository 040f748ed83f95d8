package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"time"
)

// ErrSwapped means that a read would have brought a page back from swap.
var ErrSwapped = errors.New("page is swapped out")

// Bits of an entry in /proc/PID/pagemap.
const (
	pagePresent   = 1 << 63
	pageSwapped   = 1 << 62
	pageExclusive = 1 << 56
)

const (
	// groupPages is how many entries of pagemap are read at once.
	groupPages = 512
	// maxGroups and maxOpenFiles bound what Pages keeps.
	maxGroups    = 1 << 17
	maxOpenFiles = 16
	// relistInterval is the least time between two readings of the mappings.
	relistInterval = 100 * time.Millisecond
)

// fileKey is shared by the mappings of one file.
type fileKey struct {
	path  string
	inode uint64
}

// pageGroup has a bit for each page.
type pageGroup struct{ present, swapped, exclusive [groupPages / 64]uint64 }

// Pages is a view of a process's address space that makes no page resident. It
// reads a page that is not mapped in from the file behind it, or as zeros if it
// has none, and refuses one that is in swap. It is not safe for concurrent use.
type Pages struct {
	// Mappings is the address space as it was when the view was opened.
	Mappings []Mapping

	process  *Process
	memory   *Memory
	pagemap  *os.File
	pageSize uint64
	groups   map[uint64]*pageGroup
	files    map[fileKey]*os.File
	// current is Mappings, until an address is not among them. listed is when it was read again.
	current []Mapping
	listed  time.Time
	entries [groupPages * 8]byte
}

// Pages opens a view of the address space. The caller closes it.
func (p *Process) Pages() (*Pages, error) {
	mappings, err := p.ResidentMappings()
	if err != nil {
		return nil, err
	}
	pagemap, err := os.Open(p.path("pagemap"))
	if err != nil {
		return nil, wrap(p.PID, "read pages of", err)
	}
	return &Pages{
		Mappings: mappings, current: mappings, process: p, memory: p.Memory(), pagemap: pagemap, pageSize: uint64(os.Getpagesize()),
		groups: map[uint64]*pageGroup{}, files: map[fileKey]*os.File{},
	}, nil
}

// Close releases the view.
func (v *Pages) Close() {
	v.pagemap.Close()
	v.closeFiles()
}

func (v *Pages) closeFiles() {
	for _, f := range v.files {
		f.Close()
	}
	clear(v.files)
}

// Anonymous counts the resident bytes from start to end of an anonymous mapping.
// Like the kernel's own count, it leaves out the shared page of zeros.
func (v *Pages) Anonymous(start, end uint64) (int64, error) {
	var group *pageGroup
	var bytes int64
	for page := start / v.pageSize; page < end/v.pageSize; page++ {
		if group == nil || page%groupPages == 0 {
			var err error
			group, err = v.group(page, false)
			if err != nil {
				return 0, err
			}
		}
		if has(&group.present, page) && has(&group.exclusive, page) {
			bytes += int64(v.pageSize)
		}
	}
	return bytes, nil
}

// ReadAt implements io.ReaderAt with addresses as offsets.
func (v *Pages) ReadAt(b []byte, addr int64) (int, error) {
	done, fresh := 0, false
	for done < len(b) {
		at := uint64(addr) + uint64(done)
		group, run, err := v.presentRun(at, len(b)-done)
		switch {
		case err != nil:
		case run > 0:
			run, err = v.memory.ReadAt(b[done:done+run], int64(at))
		case !fresh:
			// The page may have been touched since it was last looked up.
			_, err = v.group(at/v.pageSize, true)
			fresh = true
		case has(&group.swapped, at/v.pageSize):
			err = ErrSwapped
		default:
			run, err = v.readAbsent(b[done:min(len(b), done+int(v.pageSize-at%v.pageSize))], at)
		}
		done += run
		if err != nil {
			return done, err
		}
		if run > 0 && (at+uint64(run))%(groupPages*v.pageSize) == 0 {
			fresh = false
		}
	}
	return done, nil
}

// presentRun measures how many of the n bytes at addr are in resident pages, up
// to the first that is not or the end of addr's group.
func (v *Pages) presentRun(addr uint64, n int) (*pageGroup, int, error) {
	page := addr / v.pageSize
	group, err := v.group(page, false)
	if err != nil {
		return nil, 0, err
	}
	end := addr
	for limit := page - page%groupPages + groupPages; page < limit && end < addr+uint64(n) && has(&group.present, page); page++ {
		end = (page + 1) * v.pageSize
	}
	return group, min(n, int(end-addr)), nil
}

func (v *Pages) group(page uint64, refresh bool) (*pageGroup, error) {
	index := page / groupPages
	group := v.groups[index]
	if group != nil && !refresh {
		return group, nil
	}
	if _, err := v.pagemap.ReadAt(v.entries[:], int64(index)*int64(len(v.entries))); err != nil {
		if v.process.Exited() {
			return nil, notFound(v.process.PID)
		}
		return nil, fmt.Errorf("look up page %#x: %w", page*v.pageSize, err)
	}
	if group == nil {
		if len(v.groups) == maxGroups {
			clear(v.groups)
		}
		group = new(pageGroup)
		v.groups[index] = group
	}
	*group = pageGroup{}
	for i := range groupPages {
		entry := binary.LittleEndian.Uint64(v.entries[8*i:])
		group.present[i/64] |= entry & pagePresent / pagePresent << (i % 64)
		group.swapped[i/64] |= entry & pageSwapped / pageSwapped << (i % 64)
		group.exclusive[i/64] |= entry & pageExclusive / pageExclusive << (i % 64)
	}
	return group, nil
}

func has(set *[groupPages / 64]uint64, page uint64) bool {
	return set[page%groupPages/64]>>(page%64)&1 != 0
}

// readAbsent reads within a page that is neither resident nor in swap.
func (v *Pages) readAbsent(b []byte, addr uint64) (int, error) {
	m := v.mappingAt(addr)
	if m == nil && time.Since(v.listed) > relistInterval { // ZGC maps its heap as it grows.
		mappings, err := v.process.listMappings("maps")
		if err != nil {
			return 0, err
		}
		v.current, v.listed = mappings, time.Now()
		m = v.mappingAt(addr)
	}
	if m == nil {
		return 0, fmt.Errorf("address %#x is not mapped", addr)
	}
	clear(b)
	if m.Inode == 0 {
		return len(b), nil
	}
	key := fileKey{m.Path, m.Inode}
	if v.files[key] == nil {
		f, err := v.process.OpenImage(Image{Name: m.Path, Path: m.Path, Inode: m.Inode, Start: m.Start, End: m.End})
		if err != nil {
			return 0, err
		}
		if len(v.files) == maxOpenFiles {
			v.closeFiles()
		}
		v.files[key] = f
	}
	// The last page of a file is filled up with zeros.
	if _, err := v.files[key].ReadAt(b, int64(m.Offset+addr-m.Start)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return len(b), nil
}

func (v *Pages) mappingAt(addr uint64) *Mapping {
	i := sort.Search(len(v.current), func(i int) bool { return v.current[i].End > addr })
	if i == len(v.current) || v.current[i].Start > addr {
		return nil
	}
	return &v.current[i]
}
