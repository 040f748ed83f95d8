package proc

import (
	"regexp"
	"strings"
)

var (
	// A container's cgroup is named ID (cgroupfs driver), RUNTIME-ID.scope
	// (systemd driver), RUNTIME-ID (CRI-O and podman on cgroupfs) or
	// SLICE:RUNTIME:ID (containerd, given a systemd name while on cgroupfs).
	containerName = regexp.MustCompile(`(?:^|[-:])([0-9a-f]{64})(?:\.scope)?$`)
	// systemd turns the dashes of a pod's uid into underscores. A static pod's
	// uid is a hash with neither.
	podName = regexp.MustCompile(`(?:^|-)pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})(?:$|\.slice)`)
)

// containerOf finds a container's id and a pod's uid in the path of a cgroup.
// Where containers nest it gives the innermost.
func containerOf(path string) (container, pod string) {
	for name := range strings.SplitSeq(path, "/") {
		if m := podName.FindStringSubmatch(name); m != nil {
			pod = strings.ReplaceAll(m[1], "_", "-")
		}
		// conmon watches a container from outside, in a cgroup named after it.
		if m := containerName.FindStringSubmatch(name); m != nil && !strings.Contains(name, "conmon-") {
			container = m[1]
		}
	}
	return container, pod
}
