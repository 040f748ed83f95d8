package vm

import "errors"

// Missing returns the failure if it is a MissingError, and otherwise nil.
func (r *Reader) Missing() error {
	if r.Err() == nil || !errors.As(r.Err(), new(MissingError)) {
		return nil
	}
	return r.Err()
}

// Resume forgets a failure to read, as of a thread that has ended, but not a missing entry.
func (r *Reader) Resume() {
	if r.Missing() == nil {
		r.Reset()
	}
}
