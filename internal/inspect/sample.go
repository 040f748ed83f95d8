package inspect

import (
	"errors"
	"os"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/runtimes"
)

// A burst of samples catches the running threads. One that waits for a CPU can take longer than it lasts.
const (
	burstRate  = 499
	burstStep  = 10 * time.Millisecond
	burstLimit = 2 * time.Second
)

// burst returns a sampler that loads BPF only if it is called.
func burst(pid int) runtimes.Sampler {
	return func(take func(*kernel.Batch) bool) (err error) {
		if os.Geteuid() != 0 {
			return errors.New("that needs root, so run jvmsight with sudo")
		}
		k, err := kernel.Load(kernel.Options{})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, k.Close()) }()
		watch, _, err := k.Watch(pid)
		if err != nil {
			return err
		}
		if err := watch.SampleStacks(burstRate); err != nil {
			return err
		}
		var batch kernel.Batch
		for end, more := time.Now().Add(burstLimit), true; more && time.Now().Before(end); more = take(&batch) {
			time.Sleep(burstStep)
			if _, err := k.DrainEvents(); err != nil {
				return err
			}
			watch.Take(&batch)
		}
		return nil
	}
}
