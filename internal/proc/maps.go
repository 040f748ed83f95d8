package proc

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
)

const (
	// maxMappings is sixteen times the kernel's default vm.max_map_count.
	maxMappings = 1 << 20
	// maxMapsLine allows for a path whose every byte is escaped.
	maxMapsLine = 64 << 10
)

// Mapping is one range of a process's address space.
type Mapping struct {
	Start, End, Offset uint64
	Read, Write, Exec  bool
	Shared             bool
	Device             string
	Inode              uint64 // 0 if anonymous
	Path               string // a file without " (deleted)", a name such as "[heap]", or ""
	Resident           int64  // bytes; set by ResidentMappings only
}

// ResidentMappings lists the address space in ascending order with what is
// resident of each range. The kernel walks the page tables for this, so it takes
// time in proportion to the process's memory. It touches no page.
func (p *Process) ResidentMappings() ([]Mapping, error) { return p.listMappings("smaps") }

func (p *Process) listMappings(name string) ([]Mapping, error) {
	var all []Mapping
	err := p.scanMaps(name, func(m Mapping) error {
		all = append(all, m)
		return nil
	})
	return all, err
}

// scanMaps streams where procfs would collect: a JVM has two mappings for each
// thread, and most callers want a few.
func (p *Process) scanMaps(name string, visit func(Mapping) error) error {
	f, err := os.Open(p.path(name))
	if err == nil {
		defer f.Close()
		err = parseMaps(f, visit)
	}
	return wrap(p.PID, "read mappings of", err)
}

// parseMaps reads the format of maps or of smaps, until visit fails.
func parseMaps(r io.Reader, visit func(Mapping) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 16<<10), maxMapsLine)
	var current Mapping
	count := 0
	for lines.Scan() {
		line := lines.Bytes()
		if len(line) == 0 || line[0] >= 'A' && line[0] <= 'Z' {
			if value, ok := bytes.CutPrefix(line, []byte("Rss:")); ok {
				kib, err := strconv.ParseUint(string(bytes.Trim(value, " kB")), 10, 52)
				if err != nil {
					return fmt.Errorf("malformed line %q", line)
				}
				current.Resident = int64(kib) << 10
			}
			continue
		}
		if count > 0 {
			if err := visit(current); err != nil {
				return err
			}
		}
		count++
		if count > maxMappings {
			return fmt.Errorf("more than %d mappings", maxMappings)
		}
		next, ok := parseMapping(string(line))
		if !ok {
			return fmt.Errorf("malformed line %q", line)
		}
		current = next
	}
	if err := lines.Err(); err != nil || count == 0 {
		return err
	}
	return visit(current)
}

func parseMapping(line string) (Mapping, bool) {
	var field [5]string // range, permissions, offset, device, inode
	for i := range field {
		field[i], line, _ = strings.Cut(line, " ")
	}
	perms := field[1]
	ok := len(perms) == 4
	number := func(s string, base int) uint64 {
		n, err := strconv.ParseUint(s, base, 64)
		ok = ok && err == nil
		return n
	}
	start, end, _ := strings.Cut(field[0], "-")
	m := Mapping{
		Start: number(start, 16), End: number(end, 16), Offset: number(field[2], 16),
		Device: field[3], Inode: number(field[4], 10),
		Path: undeleted(strings.ReplaceAll(strings.TrimLeft(line, " "), `\012`, "\n")),
	}
	if !ok || m.End <= m.Start {
		return Mapping{}, false
	}
	m.Read, m.Write, m.Exec, m.Shared = perms[0] == 'r', perms[1] == 'w', perms[2] == 'x', perms[3] == 's'
	return m, true
}

func undeleted(path string) string { return strings.TrimSuffix(path, " (deleted)") }

// CodeMappings lists the executable ranges in ascending order.
func (p *Process) CodeMappings() ([]Mapping, error) {
	var code []Mapping
	err := p.scanMaps("maps", func(m Mapping) error {
		if !m.Exec {
			return nil
		}
		if len(code) == maxImages {
			return fmt.Errorf("more than %d executable mappings", maxImages)
		}
		code = append(code, m)
		return nil
	})
	return code, err
}
