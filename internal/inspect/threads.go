package inspect

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/discover"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Threads dumps the threads of the JVM pid. An error is one line with the cause and the fix.
func Threads(pid int, notice func(string)) (jvm *record.JVM, dump *record.ThreadDump, err error) {
	detector := discover.New(discover.Config{Selection: discover.Selection{PIDs: []int{pid}}, Notice: notice})
	found, err := detector.OpenNamed()
	if err != nil {
		return nil, nil, err
	}
	j := found[0]
	defer j.Close()
	j.Guard(func() {
		j.AwaitReady(discover.StuckAfter)
		jvm = j.Describe(runtimes.Blocked{}, time.Now())
		dumper, ok := j.Runtime.(runtimes.Dumper)
		if !ok {
			err = fmt.Errorf("only HotSpot's are read, and this is %s: use jcmd %d Thread.print", jvm.Runtime, pid)
			return
		}
		dump, err = dumper.DumpThreads(runtimes.DumpOptions{MaxVirtual: math.MaxInt, Pool: account.ThreadPoolName, Sample: burst(pid)})
	})
	if j.Process.Exited() {
		return nil, nil, fmt.Errorf("pid %d ended while its threads were being read", pid)
	}
	if err := cmp.Or(err, detector.Err()); err != nil {
		return nil, nil, fmt.Errorf("cannot dump the threads of pid %d: %w", pid, err)
	}
	if by := j.StoppedBy(new(proc.ControlFiles), false); by != "" && dump != nil {
		dump.Notes = append(dump.Notes, diagnose.StillStopped(&record.Stop{By: by}))
	}
	return jvm, dump, nil
}
