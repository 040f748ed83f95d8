package record

import "time"

// Episode is a finding, and the time for which it held.
type Episode struct {
	Finding
	Since time.Time `json:"since"`
	// Ended is zero while it lasts, and if its end was not seen.
	Ended time.Time `json:"ended,omitzero"`
}

// Over reports whether the episode's end was seen.
func (e *Episode) Over() bool { return !e.Ended.IsZero() }

// Same reports whether two are words on one episode of a JVM.
func (e *Episode) Same(other *Episode) bool {
	return e.Kind == other.Kind && e.Since.Equal(other.Since)
}

// FindingChange is the finding record. It says that an episode began, got worse, was
// traced to a thread, or ended.
type FindingChange struct {
	Meta
	Episode
}
