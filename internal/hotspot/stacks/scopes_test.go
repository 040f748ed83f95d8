package stacks

import (
	"testing"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// chain makes scopes from the outermost, each of a method, a bytecode and a line.
func chain(levels ...[3]int) (s *scope) {
	for depth, l := range levels {
		s = &scope{method: &method{addr: vm.Method(l[0])}, bci: int32(l[1]), frame: &record.Frame{Line: l[2]}, caller: s, depth: int32(depth)}
	}
	return s
}

func TestOnlySharedInlinedMethodsAreNamed(t *testing.T) {
	type l = [3]int
	for name, c := range map[string]struct {
		a, b     *scope
		method   vm.Method
		sameLine bool
	}{
		"one place":               {chain(l{1, 5, 10}, l{2, 0, 20}), chain(l{1, 5, 10}, l{2, 0, 20}), 2, true},
		"two lines of the callee": {chain(l{1, 5, 10}, l{2, 0, 20}), chain(l{1, 5, 10}, l{2, 7, 21}), 2, false},
		"two calls of one callee": {chain(l{1, 5, 10}, l{2, 0, 20}), chain(l{1, 9, 11}, l{2, 0, 20}), 1, false},
		"two calls on one line":   {chain(l{1, 5, 10}, l{2, 0, 20}), chain(l{1, 9, 10}, l{3, 0, 30}), 1, true},
		"two callees of one call": {chain(l{1, 5, 10}, l{2, 0, 20}), chain(l{1, 5, 10}, l{3, 0, 30}), 1, true},
		"one goes deeper":         {chain(l{1, 5, 10}, l{2, 3, 20}, l{3, 0, 30}), chain(l{1, 5, 10}, l{2, 8, 22}), 2, false},
	} {
		for _, pair := range [][2]*scope{{c.a, c.b}, {c.b, c.a}} {
			if s, sameLine := shared(pair[0], pair[1]); s.method.addr != c.method || sameLine != c.sameLine {
				t.Errorf("%s: method %d, same line %t", name, s.method.addr, sameLine)
			}
		}
	}
}

func TestCodeThatIsNewerThanASampleNamesNothing(t *testing.T) {
	code := &compiled{compileID: 50, outer: &scope{method: &method{from: 10}}}
	for _, c := range []struct {
		compiles, unloads uint32
		want              bool
	}{{50, 0, true}, {49, 10, false}, {0, 10, true}, {0, 9, false}} {
		if got := code.predates(&Sample{Compiles: c.compiles, Unloads: c.unloads}); got != c.want {
			t.Errorf("after %d compilations and %d unloaded classes: %v", c.compiles, c.unloads, got)
		}
	}
}
