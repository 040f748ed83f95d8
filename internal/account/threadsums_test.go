package account

import (
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func TestTimersOfTheJVMAreNoWork(t *testing.T) {
	for name, c := range map[string]struct {
		change kernel.Thread
		want   bool
	}{
		"a timer of the JVM":          {entry(2, "VM Periodic Tas", ms+300*time.Microsecond), true},
		"a thread of the JVM at work": {entry(2, "VM Periodic Tas", 30*ms), false},
		"the application, briefly":    {entry(1, "main", ms+10*time.Microsecond), false},
		"nothing at all":              {entry(2, "VM Periodic Tas", ms), false},
		"a thread ends":               {exited(entry(2, "VM Periodic Tas", ms)), false},
	} {
		f := newFixture(Config{})
		f.inMemory[2] = runtimes.Thread{Role: record.RoleVM}
		f.batch(entry(1, "main", ms), entry(2, "VM Periodic Tas", ms))
		f.sample(Snapshot{})
		f.batch(c.change)
		equal(t, name, f.OnlyTimersRan(f.now+time.Second), c.want)
	}
}
