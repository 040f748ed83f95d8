package discover

import (
	"slices"
	"time"

	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// List describes the chosen JVMs in order of pid.
func List(cfg Config) ([]*record.JVM, error) {
	d := New(cfg)
	named, err := d.OpenNamed()
	var list []*record.JVM
	for _, j := range named {
		list = append(list, describeAndClose(j))
	}
	if err == nil && cfg.Scans() {
		list, err = d.appendScanned(list)
	}
	if err != nil {
		return nil, err
	}
	list = slices.DeleteFunc(list, func(r *record.JVM) bool { return r == nil })
	slices.SortFunc(list, func(a, b *record.JVM) int { return a.PID - b.PID })
	return list, d.Err()
}

// appendScanned appends a description, or nil, for each process that was not named.
func (d *Detector) appendScanned(list []*record.JVM) ([]*record.JVM, error) {
	d.WarnOfNamespace()
	pids, err := proc.PIDs()
	pids = slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(d.cfg.PIDs, pid) })
	found := make(chan *record.JVM, len(pids))
	for _, pid := range pids {
		go func() {
			j, err := d.Open(pid)
			if err != nil {
				d.cfg.Noticef("pid %d: %v", pid, err)
			}
			found <- describeAndClose(j)
		}()
	}
	for answered := range pids {
		select {
		case r := <-found:
			list = append(list, r)
		case <-time.After(StuckAfter):
			d.cfg.Noticef("%d of the processes did not answer and are left out", len(pids)-answered)
			return list, nil
		}
	}
	return list, err
}

// describeAndClose returns nil for a nil JVM, and for one that is dropped.
func describeAndClose(j *JVM) (r *record.JVM) {
	if j == nil {
		return nil
	}
	defer j.Close()
	j.Guard(func() {
		blocked, _ := j.ProbeRules()
		r = j.Describe(blocked, time.Now())
	})
	return r
}
