package proc

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// WithFix adds the remedy to an error that came of too few file descriptors.
func WithFix(err error) error {
	switch {
	case errors.Is(err, unix.EMFILE):
		return fmt.Errorf("%w (raise the limit with ulimit -n, or LimitNOFILE under systemd)", err)
	case errors.Is(err, unix.ENFILE):
		return fmt.Errorf("%w (raise the sysctl fs.file-max)", err)
	}
	return err
}
