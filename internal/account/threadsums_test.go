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
		"a timer of the JVM":          {entry(2, "VM Periodic Tas", ms+300*time.Microsecond), false},
		"a thread of the JVM at work": {entry(2, "VM Periodic Tas", 30*ms), true},
		"the application, briefly":    {entry(1, "main", ms+10*time.Microsecond), true},
		"a thread ends":               {exited(entry(2, "VM Periodic Tas", ms)), true},
	} {
		f := newFixture(Config{})
		f.inMemory[2] = runtimes.Thread{Role: record.RoleVM}
		f.batch(entry(1, "main", ms), entry(2, "VM Periodic Tas", ms))
		f.sample(Snapshot{})
		f.batch(c.change)
		equal(t, name, f.Worked(f.now+time.Second), c.want)
	}
}
