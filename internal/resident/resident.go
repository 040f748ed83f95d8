// Package resident divides a process's resident memory into a tree of
// categories. Every resident byte is in exactly one leaf.
package resident

import (
	"cmp"
	"io"
	"path"
	"slices"
	"sort"
	"strings"

	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// Category is a place in the tree. Child is empty for a leaf at the top.
type Category struct{ Name, Child string }

// The categories, but for those that are named after a file.
var (
	JavaHeap      = Category{"Java heap", ""}
	ClassSpace    = Category{"metaspace", "class space"}
	Metadata      = Category{"metaspace", "other metadata"}
	SharedArchive = Category{"metaspace", "shared archive"}
	CodeCache     = Category{"code cache", ""}
	Stacks        = Category{"thread stacks", ""}
	Malloc        = Category{"other native", "malloc"}
	Unattributed  = Category{"other native", "unattributed"}
)

const (
	libraries   = "libraries"
	mappedFiles = "mapped files"
	// namedFiles is how many files of each kind have a leaf of their own.
	namedFiles = 3
)

// Area is a range of addresses that a runtime uses for one purpose.
type Area struct {
	Start, End uint64
	Category   Category
}

// Pages reads memory, and counts what is resident of a part of an anonymous
// mapping, as *proc.Pages does.
type Pages interface {
	io.ReaderAt
	Anonymous(start, end uint64) (int64, error)
}

// Divide returns the resident total of mappings and its categories, largest
// first. Where areas overlap, the one that starts first wins.
func Divide(mappings []proc.Mapping, areas []Area, pages Pages) (int64, []record.MemoryCategory, error) {
	d := divider{pages: pages, areas: disjoint(areas), bytes: map[Category]int64{}, code: map[string]bool{}}
	var total int64
	for _, m := range mappings {
		total += m.Resident
		if m.Exec {
			d.code[m.Path] = true
		}
	}
	for _, m := range mappings {
		if m.Resident == 0 {
			continue
		}
		if err := d.add(m); err != nil {
			return 0, nil, err
		}
	}
	return total, tree(d.bytes), nil
}

type divider struct {
	pages Pages
	areas []Area // sorted and disjoint
	bytes map[Category]int64
	code  map[string]bool // files that have an executable mapping
}

func disjoint(areas []Area) []Area {
	var result []Area
	var end uint64
	for _, a := range slices.SortedStableFunc(slices.Values(areas), func(a, b Area) int { return cmp.Compare(a.Start, b.Start) }) {
		a.Start = max(a.Start, end)
		if a.Start < a.End {
			result, end = append(result, a), a.End
		}
	}
	return result
}

// add gives out a mapping's resident bytes. The kernel merges neighbouring
// anonymous mappings, so one of those may have to be divided page by page.
func (d *divider) add(m proc.Mapping) error {
	parts := d.parts(m)
	left := m.Resident
	for _, part := range parts {
		n := left
		if len(parts) > 1 {
			bytes, err := d.pages.Anonymous(part.Start, part.End)
			if err != nil {
				return err
			}
			n = min(bytes, left) // it may have grown since
		}
		d.bytes[part.Category] += n
		left -= n
	}
	d.bytes[Unattributed] += left
	return nil
}

// parts covers a mapping with areas.
func (d *divider) parts(m proc.Mapping) []Area {
	first := sort.Search(len(d.areas), func(i int) bool { return d.areas[i].End > m.Start })
	areas := d.areas[first:]
	if len(areas) > 0 && areas[0].Start <= m.Start && (areas[0].End >= m.End || m.Inode != 0) {
		return []Area{{m.Start, m.End, areas[0].Category}}
	}
	if category, ok := d.named(m); ok {
		return []Area{{m.Start, m.End, category}}
	}
	var parts []Area
	at := m.Start
	for ; len(areas) > 0 && areas[0].Start < m.End; areas = areas[1:] {
		a := Area{max(areas[0].Start, m.Start), min(areas[0].End, m.End), areas[0].Category}
		parts = append(append(parts, native(d.pages, at, a.Start)...), a)
		at = a.End
	}
	return append(parts, native(d.pages, at, m.End)...)
}

// named gives the category that a mapping's name alone shows.
func (d *divider) named(m proc.Mapping) (Category, bool) {
	switch {
	case m.Path == "[stack]":
		return Stacks, true
	case m.Path == "[heap]":
		return Malloc, true
	case m.Inode == 0:
		return Category{}, false
	case strings.HasPrefix(m.Path, "/memfd:java_heap"): // ZGC
		return JavaHeap, true
	case strings.HasSuffix(m.Path, ".jsa"):
		return SharedArchive, true
	case d.code[m.Path]:
		return Category{libraries, path.Base(m.Path)}, true
	}
	return Category{mappedFiles, path.Base(m.Path)}, true
}

func tree(bytes map[Category]int64) []record.MemoryCategory {
	var top []record.MemoryCategory
	for category, n := range bytes {
		if n == 0 {
			continue
		}
		i := slices.IndexFunc(top, func(c record.MemoryCategory) bool { return c.Name == category.Name })
		if i < 0 {
			i, top = len(top), append(top, record.MemoryCategory{Name: category.Name})
		}
		top[i].ResidentBytes += n
		if category.Child != "" {
			top[i].Children = append(top[i].Children, record.MemoryCategory{Name: category.Child, ResidentBytes: n})
		}
	}
	slices.SortFunc(top, largestFirst)
	for i := range top {
		c := &top[i]
		slices.SortFunc(c.Children, largestFirst)
		if len(c.Children) > namedFiles+1 {
			rest := record.MemoryCategory{Name: "others"}
			for _, child := range c.Children[namedFiles:] {
				rest.ResidentBytes += child.ResidentBytes
			}
			c.Children = append(c.Children[:namedFiles], rest)
		}
	}
	return top
}

func largestFirst(a, b record.MemoryCategory) int {
	return cmp.Or(cmp.Compare(b.ResidentBytes, a.ResidentBytes), strings.Compare(a.Name, b.Name))
}
