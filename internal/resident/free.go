package resident

import (
	"slices"

	"jvmsight/internal/proc"
	"jvmsight/internal/remote"
)

// The layout of glibc's struct malloc_state and struct malloc_chunk (malloc/malloc.c).
const (
	// After an arena's top chunk come its last remainder, its bins, their bitmap and the next arena.
	binsAfterTop, nextAfterTop = 16, 2064
	binCount                   = 127
	// The first bin holds chunks of any size, and those from firstLargeBin on chunks of 1 KiB or more.
	firstLargeBin = 63

	chunkSize, chunkNext, chunkBack, chunkHeader = 8, 16, 24, 48
	chunkFlags                                   = 7
)

// topOffsets are where releases have had an arena's top: from 2.27, before that, and without fast bins.
var topOffsets = []uint64{96, 88, 8}

// Bounds on lists that the process can make endless.
const (
	maxArenas     = 1 << 12
	maxFreeChunks = 1 << 20
)

// MallocFree counts the resident pages that lie wholly in glibc's free chunks. It
// returns nil if the process has no arena for threads, or not all its lists could be read.
func MallocFree(mappings []proc.Mapping, pages Pages) *int64 {
	tops := findArenas(mappings, pages)
	if tops == nil {
		return nil
	}
	var total int64
	budget := maxFreeChunks
	for _, top := range tops {
		// A list can change while it is read.
		bytes, ok := freeInArena(pages, top, &budget)
		for try := 0; !ok && try < 3; try++ {
			bytes, ok = freeInArena(pages, top, &budget)
		}
		if !ok {
			return nil
		}
		total += bytes
	}
	return &total
}

// findArenas returns where each arena has its top. Arenas form a ring, and each heap of a thread's arena points into it.
func findArenas(mappings []proc.Mapping, pages Pages) []uint64 {
	for _, m := range mappings {
		if m.Inode != 0 || m.Resident == 0 || m.Start%arenaHeapSize != 0 || mallocBlock(pages, m.Start) == 0 {
			continue
		}
		first := remote.New(pages).U64(m.Start)
		for _, offset := range topOffsets {
			r := remote.New(pages)
			var tops []uint64
			for arena := first; r.Err() == nil && len(tops) < maxArenas && !slices.Contains(tops, arena+offset); {
				tops = append(tops, arena+offset)
				arena = r.U64(arena + offset + nextAfterTop)
				if arena == first && len(tops) > 1 {
					return tops
				}
			}
		}
	}
	return nil
}

func freeInArena(pages Pages, top uint64, budget *int) (total int64, ok bool) {
	const maxChunk = 1 << 36
	r := remote.New(pages)
	count := func(chunk uint64) {
		size := r.U64(chunk+chunkSize) &^ chunkFlags
		if size < minPageSize || size > maxChunk || *budget <= 0 {
			return
		}
		*budget -= int(size / arenaHeapSize)
		bytes, err := pages.Anonymous((chunk+chunkHeader+minPageSize-1)&^(minPageSize-1), chunk+size)
		r.Fail(err)
		total += bytes
	}
	count(r.U64(top))
	for i := range uint64(binCount) {
		if i > 0 && i < firstLargeBin {
			continue
		}
		// A bin is a chunk of which only the two links exist.
		bin := top + binsAfterTop + 16*i - chunkNext
		for previous, chunk := bin, r.U64(bin+chunkNext); chunk != bin; previous, chunk = chunk, r.U64(chunk+chunkNext) {
			*budget--
			if *budget < 0 || r.U64(chunk+chunkBack) != previous {
				return 0, false
			}
			count(chunk)
		}
	}
	return total, r.Err() == nil
}
