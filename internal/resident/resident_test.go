package resident

import (
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const page = 4096

// fakePages has every page resident, and these words in it.
type fakePages map[uint64]uint64

func (fakePages) Anonymous(start, end uint64) (int64, error) { return int64(end - start), nil }

func (f fakePages) ReadAt(p []byte, addr int64) (int, error) {
	for i := 0; i < len(p); i += 8 {
		binary.LittleEndian.PutUint64(p[i:], f[uint64(addr)+uint64(i)])
	}
	return len(p), nil
}

func mapping(first, end uint64, name string, inode uint64) proc.Mapping {
	return proc.Mapping{Start: first * page, End: end * page, Path: name, Inode: inode, Resident: int64(end-first) * page}
}

func node(name string, pages int64, children ...record.MemoryCategory) record.MemoryCategory {
	return record.MemoryCategory{Name: name, ResidentBytes: pages * page, Children: children}
}

func TestDivide(t *testing.T) {
	const arena = arenaHeapSize / page
	code := mapping(302, 303, "/lib/libjvm.so", 7)
	code.Exec = true
	mappings := []proc.Mapping{
		mapping(100, 110, "/jdk/classes.jsa", 5), // objects of the shared archive
		mapping(110, 260, "", 0),                 // heap, two blocks, something else, a stack
		mapping(300, 302, "/lib/libjvm.so", 7), code,
		mapping(310, 314, "/jdk/classes.jsa", 5),
		mapping(400, 406, "/a", 1), mapping(410, 415, "/b", 2), mapping(420, 424, "/c", 3), mapping(430, 431, "/d", 4), mapping(440, 441, "/e", 6),
		mapping(arena, arena+9, "", 0),
	}
	areas := []Area{{240 * page, 260 * page, Stacks}, {100 * page, 200 * page, JavaHeap}}
	words := fakePages{
		200*page + 8: 10*page | isMapped, 210*page + 8: (5*page - 16) | isMapped, // the second as glibc 2.43 has it
		arenaHeapSize: arenaHeapSize + 48, arenaHeapSize + 16: 8 * page, arenaHeapSize + 24: 9 * page,
	}
	total, got, err := Divide(mappings, areas, words)
	want := []record.MemoryCategory{
		node("Java heap", 100),
		node("other native", 49, node("unattributed", 25), node("malloc", 24)),
		node("thread stacks", 20),
		node("mapped files", 17, node("a", 6), node("b", 5), node("c", 4), node("others", 2)),
		node("metaspace", 4, node("shared archive", 4)),
		node("libraries", 3, node("libjvm.so", 3)),
	}
	if diff := cmp.Diff(want, got); diff != "" || total != 193*page || err != nil {
		t.Errorf("%d pages, %v; (-want +got):\n%s", total/page, err, diff)
	}
}

func TestCategoriesAddUpWhateverTheTargetClaims(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var mappings []proc.Mapping
		var end uint64
		var want int64
		for _, size := range rapid.SliceOf(rapid.Uint64Range(1, 20)).Draw(t, "sizes") {
			m := mapping(end, end+size, "", rapid.Uint64Max(1).Draw(t, "inode"))
			m.Resident = rapid.Int64Range(0, int64(size)).Draw(t, "resident") * page
			mappings, end, want = append(mappings, m), end+size, want+m.Resident
		}
		address := rapid.OneOf(rapid.Uint64Max(200*page), rapid.Uint64())
		areas := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Area {
			return Area{address.Draw(t, "start"), address.Draw(t, "end"), rapid.SampledFrom([]Category{JavaHeap, ClassSpace, Stacks}).Draw(t, "category")}
		})).Draw(t, "areas")
		words := fakePages{8: rapid.Uint64().Draw(t, "block")&^(page-1) | isMapped}
		total, categories, err := Divide(mappings, areas, words)
		var sum int64
		for _, c := range categories {
			sum += c.ResidentBytes
			if c.ResidentBytes <= 0 {
				t.Fatalf("%+v", c)
			}
		}
		if err != nil || total != want || sum != want {
			t.Fatalf("total %d, sum %d, want %d: %v", total, sum, want, err)
		}
	})
}
