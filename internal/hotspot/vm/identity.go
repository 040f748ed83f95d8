package vm

import (
	"cmp"
	"regexp"
)

var (
	// JDK 8's VM has a version of its own, 25.N, and gives the JDK's only in a longer text.
	jdk8Version = regexp.MustCompile(`\b1\.8\.0(_\d+)?`)
	jdkVersion  = regexp.MustCompile(`^\d+(\.\d+){0,4}`)
)

// Version returns the JDK's version, such as "1.8.0_462" or "21.0.8".
func (r *Reader) Version() string {
	text := func(g Global) string { return r.CString(r.Load(g), 256) }
	return cmp.Or(jdk8Version.FindString(text(vmInfo)), jdkVersion.FindString(text(vmRelease)))
}

// Command returns sun.java.command: the main class or jar and its arguments, joined by spaces.
func (r *Reader) Command() string { return r.CString(r.Load(javaCommand), 4096) }
