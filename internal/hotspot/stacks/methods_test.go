package stacks

import (
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
)

func TestAnAddressThatIsUsedAgainGetsTheNewName(t *testing.T) {
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		p := park(t, jdk)
		old, next := p.frames[0], p.frames[len(p.frames)-1]
		u, err := New(p.jvm, nil)
		harness.Must(t, err)
		live, before := p.jvm.Reader(), u.methods.count
		nameAt := func(count uint32) string {
			u.Refresh()
			if m := u.methods.find(u.r, old.Java, count); m != nil {
				return m.name.Method
			}
			return ""
		}

		// The class is unloaded, and a sample from before that leads to what is left of its method.
		p.memory.words = map[uint64]uint64{u.methods.countAt: uint64(before) + 1}
		check.Equal(t, "the name for a sample that is older than any reading", nameAt(before), "")
		check.Equal(t, "what is left", nameAt(before+1), old.Method)

		for offset := uint64(0); offset < 8*vm.WordSize; offset += vm.WordSize {
			p.memory.words[uint64(old.Java)+offset] = live.U64(uint64(next.Java) + offset)
		}
		check.Equal(t, "the name once the memory is used again", nameAt(before+1), next.Method)
		check.Equal(t, "the name for the older sample", nameAt(before), "")
	})
}
