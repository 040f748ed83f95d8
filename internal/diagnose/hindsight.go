package diagnose

import "regexp"

// liveAdvice matches the advice to look at what a JVM is doing, once that has a pid.
var liveAdvice = regexp.MustCompile(`; see (the stacks|more|what and where) with jvmsight (threads|profile|profile -e alloc) -p \d+\.$`)

// InHindsight words the text of a finding that is over. A look at the JVM would no longer show it.
func InHindsight(text string) string { return liveAdvice.ReplaceAllString(text, ".") }
