package discover

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"jvmsight/internal/runtimes"
	"jvmsight/internal/runtimes/runtimetest"
)

func names(t *testing.T, cfg Config) (list []string) {
	t.Helper()
	jvms, err := List(cfg)
	if err != nil {
		t.Fatal(err)
	}
	for _, jvm := range jvms {
		list = append(list, jvm.Name)
	}
	slices.Sort(list)
	return list
}

func TestSelection(t *testing.T) {
	shop, cart := runtimetest.Start(t, "shop"), runtimetest.Start(t, "cart")
	openers := runtimetest.Openers(shop, cart)
	for name, c := range map[string]struct {
		Selection
		want []string
	}{
		"every JVM":            {Selection{}, []string{"cart", "shop"}},
		"a pid given twice":    {Selection{PIDs: []int{cart.PID, cart.PID}}, []string{"cart"}},
		"a name":               {Selection{Match: regexp.MustCompile("^sh")}, []string{"shop"}},
		"a name adds to a pid": {Selection{PIDs: []int{cart.PID}, Match: regexp.MustCompile("^sh")}, []string{"cart", "shop"}},
		"a container narrows":  {Selection{Match: regexp.MustCompile("^sh"), Container: "no such id"}, nil},
	} {
		if got := names(t, Config{Selection: c.Selection, Openers: openers}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLaunchedChoosesOurDescendants(t *testing.T) {
	child := runtimetest.Start(t, "child")
	self := &runtimetest.JVM{PID: os.Getpid()}
	d := New(Config{Selection: Selection{Launched: true}, Openers: runtimetest.Openers(child, self)})
	for pid, want := range map[int]bool{child.PID: true, self.PID: false} {
		j, err := d.Open(pid)
		if err != nil || (j != nil) != want {
			t.Errorf("pid %d: got %v, %v; want chosen %v", pid, j, err, want)
		}
		describeAndClose(j)
	}
}

func TestNamedProcessThatCannotBeOpenedSaysWhy(t *testing.T) {
	failWith := func(err error) []runtimes.Opener {
		return []runtimes.Opener{func(runtimes.Process) (runtimes.Runtime, error) { return nil, err }}
	}
	pid := runtimetest.Start(t, "").PID
	for want, cfg := range map[string]Config{
		"no process has pid": {Selection: Selection{PIDs: []int{1 << 30}}},
		"is not a JVM":       {Selection: Selection{PIDs: []int{pid}}},
		"needs root":         {Selection: Selection{PIDs: []int{pid}}, Openers: failWith(os.ErrPermission)},
		"is 32-bit":          {Selection: Selection{PIDs: []int{pid}}, Openers: failWith(errors.New("it is 32-bit"))},
	} {
		if _, err := List(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPanicLeavesOneJVMOutOfTheList(t *testing.T) {
	for _, method := range []string{"Open", "Ready", "Describe"} {
		t.Run(method, func(t *testing.T) {
			good, bad := runtimetest.Start(t, "good"), runtimetest.Start(t, "bad")
			bad.PanicIn(method)
			for _, selection := range []Selection{{}, {PIDs: []int{good.PID, bad.PID}}, {Match: regexp.MustCompile(".")}} {
				var notices runtimetest.Notices
				cfg := Config{Selection: selection, Openers: runtimetest.Openers(good, bad), Notice: notices.Add, Dropped: new(atomic.Int64)}
				if got := names(t, cfg); !slices.Equal(got, []string{"good"}) || cfg.Dropped.Load() != 1 {
					t.Errorf("%+v: listed %v and dropped %d", selection, got, cfg.Dropped.Load())
				}
				notices.CheckDropped(t, bad)
			}
			if _, err := List(Config{Selection: Selection{PIDs: []int{bad.PID}}, Openers: runtimetest.Openers(bad)}); err == nil {
				t.Error("the only JVM was dropped, and there is no error")
			}
		})
	}
}
