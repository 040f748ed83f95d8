package proc

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// ClockOffset returns how far a process's monotonic clock is ahead of the kernel's own.
// That is 0 outside a time namespace. pid is a number, or "self".
func ClockOffset(pid string) time.Duration {
	text, _ := os.ReadFile("/proc/" + pid + "/timens_offsets") // A kernel without time namespaces has none.
	return parseClockOffset(string(text))
}

// parseClockOffset reads the lines of time_namespaces(7). Nanoseconds are never negative.
func parseClockOffset(text string) time.Duration {
	for line := range strings.Lines(text) {
		var seconds, nanoseconds time.Duration
		if _, err := fmt.Sscanf(line, "monotonic %d %d", &seconds, &nanoseconds); err == nil {
			return seconds*time.Second + nanoseconds
		}
	}
	return 0
}
