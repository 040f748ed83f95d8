package vm

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"jvmsight/internal/javatext"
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

// newestTested is the newest release on which the tests have run.
const newestTested = 27

// Caveat returns a sentence about a JVM that is newer than those tested, or "".
func (r *Reader) Caveat() string {
	feature, _, _ := strings.Cut(r.Version(), ".")
	release, _ := strconv.Atoi(feature) // An unknown version is 0.
	if release <= newestTested {
		return ""
	}
	return fmt.Sprintf("JDK %d is newer than those that jvmsight was tested with (up to %d), so some figures may be missing or wrong", release, newestTested)
}

// Command returns sun.java.command: the main class or jar and its arguments, joined by spaces.
func (r *Reader) Command() string { return r.CString(r.Load(javaCommand), 4096) }

// Options returns the JVM's own options, wherever they were given. They may hold secrets.
func (r *Reader) Options() (options []string) {
	const maxOptions, maxBytes = 1024, 4096
	for _, option := range r.Words(r.Load(jvmArgs), int(min(r.Load(jvmArgCount), maxOptions))) {
		options = append(options, r.CString(option, maxBytes))
	}
	return options
}

// RuntimeName returns java.runtime.name, or "" if the JVM has yet to set that. The JVM
// copies it from a class of the JDK (runtime/threads.cpp), which serves without symbols.
func (r *Reader) RuntimeName() string {
	const limit = 128
	if r.Has(runtimeName) {
		return javatext.Modified([]byte(r.CString(r.Load(runtimeName), limit)))
	}
	class := "java/lang/VersionProps"
	if jdk8Version.MatchString(r.Version()) {
		class = "sun/misc/Version"
	}
	name := r.Ref(r.BootKlass(class).StaticField(r, "java_runtime_name")).Text(r, limit)
	if r.Err() != nil {
		return ""
	}
	return name
}
