package heapwalk

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// maxWholeChains is how many holders keep all their links. Smaller ones keep
// their root and their last link, and so add up to a few.
const maxWholeChains = 1000

type heldChain struct {
	id pathID
	amount
}

// holders spells out the chains that end at target, largest first.
func holders(tallies []tally, names *speller, target string) []record.Holder {
	var all []record.Holder
	byText := map[string]int{}
	var ids []pathID
	for rank, chain := range heldChains(tallies) {
		ids = names.lineage(chain.id, ids)
		var path []string
		for i, prefix := range ids {
			switch {
			case rank < maxWholeChains || i == 0 || i == len(ids)-1:
				path = append(path, names.spell(names.steps[prefix].link))
			case i == 1:
				path = append(path, names.spell(link{kind: omitted}))
			}
		}
		path = append(path, simpleName(target))
		key := strings.Join(path, "\x00")
		i, ok := byText[key]
		if !ok {
			i, byText[key], all = len(all), len(all), append(all, record.Holder{Path: path})
		}
		all[i].Instances += chain.instances
		all[i].Bytes += chain.bytes
	}
	slices.SortFunc(all, func(a, b record.Holder) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Instances, a.Instances), slices.Compare(a.Path, b.Path))
	})
	return all
}

// heldChains adds up the tallies, largest first.
func heldChains(tallies []tally) []heldChain {
	var chains []heldChain
	for id, a := range tallies[young].held {
		chains = append(chains, heldChain{id, a.plus(tallies[old].held[id])})
	}
	for id, a := range tallies[old].held {
		if _, both := tallies[young].held[id]; !both {
			chains = append(chains, heldChain{id, a})
		}
	}
	slices.SortFunc(chains, func(a, b heldChain) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.id, b.id)) })
	return chains
}
