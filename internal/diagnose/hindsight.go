package diagnose

import "regexp"

// liveAdvice matches threadsAdvice and profileAdvice, once they have a pid.
var liveAdvice = regexp.MustCompile(`; see (the stacks|more) with jvmsight (threads|profile) -p \d+\.$`)

// InHindsight words the text of a finding that is over. A look at the JVM would no longer show it.
func InHindsight(text string) string { return liveAdvice.ReplaceAllString(text, ".") }
