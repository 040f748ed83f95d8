package text

import (
	"cmp"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// listed is how many threads, pools or waits a line names.
const listed = 4

type threads []*record.DumpedThread

// groupBy returns the largest group first, and equal ones in the order of their first threads.
func groupBy[K comparable](all threads, key func(*record.DumpedThread) K) (groups []threads) {
	index := map[K]int{}
	for _, t := range all {
		k := key(t)
		if _, met := index[k]; !met {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], t)
	}
	slices.SortStableFunc(groups, func(a, b threads) int { return len(b) - len(a) })
	return groups
}

// counted lists the commonest phrases, each after its number of threads.
func counted(all threads, phrase func(*record.DumpedThread) string) (parts phrases) {
	rest := len(all)
	for _, group := range groupBy(all, phrase) {
		if len(parts) == listed && rest > len(group) {
			parts.add(units.Count(rest), "more")
			break
		}
		parts.add(units.Count(len(group)), phrase(group[0]))
		rest -= len(group)
	}
	return parts
}

func census(all threads) string {
	line := units.Plural(len(all), "thread")
	virtual := 0
	for _, t := range all {
		if t.Virtual {
			virtual++
		}
	}
	if virtual > 0 {
		line += " (" + units.Count(virtual) + " virtual)"
	}
	return line + units.Prefixed(": ", counted(all, stateName).String())
}

func stateName(t *record.DumpedThread) string {
	return cmp.Or(units.Text(string(t.State)), "of unknown state")
}

func poolName(t *record.DumpedThread) string {
	if t.Virtual && t.Name == "" {
		return "unnamed virtual threads"
	}
	return cmp.Or(units.Text(t.Pool), units.Thread(t.ThreadRef))
}

// names gives a few threads by name, and more by pool.
func (all threads) names() string {
	if len(all) > listed {
		pools := counted(all, func(t *record.DumpedThread) string { return "× " + poolName(t) })
		if len(pools) == 1 {
			return poolName(all[0])
		}
		return pools.String()
	}
	var parts phrases
	for _, t := range all {
		parts.add(units.Thread(t.ThreadRef))
	}
	return parts.String()
}

// activity says what a thread is doing.
func activity(t *record.DumpedThread) string {
	switch {
	case t.WaitsFor != nil:
		return units.Wait(t.WaitsFor)
	case t.State == record.StateRunnable && len(t.Frames) > 0 && t.Frames[0].Kind == record.FrameJNI:
		return "in native code"
	case t.State == record.StateRunnable && (len(t.Frames) > 0 || t.NoStack != ""):
		return "running"
	}
	return ""
}
