package aggregate

import (
	"cmp"
	"slices"

	"jvmsight/internal/record"
)

// MaxEpisodes is how many episodes a list keeps. The mildest go first, and of those the oldest.
const MaxEpisodes = 200

// Episodes has the latest word on each episode of one JVM, in the order in which they began.
type Episodes []record.Episode

// Add takes news of an episode.
func (list *Episodes) Add(e record.Episode) {
	i := slices.IndexFunc(*list, func(have record.Episode) bool { return have.Same(&e) })
	if i >= 0 {
		(*list)[i] = e
		return
	}
	*list = append(*list, e)
	slices.SortStableFunc(*list, func(a, b record.Episode) int { return a.Since.Compare(b.Since) })
	if len(*list) > MaxEpisodes {
		mildest := slices.MinFunc(*list, func(a, b record.Episode) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
		i := slices.Index(*list, mildest)
		*list = slices.Delete(*list, i, i+1)
	}
}
