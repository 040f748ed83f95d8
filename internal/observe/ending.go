package observe

import (
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// exit makes the record of a JVM that has gone.
func (f *follower) exit(at time.Duration) *record.Exit {
	var seen runtimes.Ending
	if witness, ok := f.jvm.Runtime.(runtimes.Witness); ok {
		seen = witness.Ending()
	}
	return &record.Exit{Meta: f.Meta(record.TypeExit, at), Ending: account.Ending(f.watch.Death(), seen, f.limits)}
}
