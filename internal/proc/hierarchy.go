package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// groups locates the control files that apply to a process.
type groups struct {
	container, pod string
	cpu, memory    hierarchy
	freezer        hierarchy // empty if it is not mounted
	err            error     // why a hierarchy could not be found
}

// hierarchy is a cgroup's directory followed by those of its ancestors.
type hierarchy struct {
	dirs    []string
	unified bool // version 2
}

// member is a line of /proc/PID/cgroup. Version 2 lists no controllers.
type member struct{ controllers, path string }

// resolveGroups prefers the view of pid 1. In a container that shares the
// host's pids, our own cgroup namespace gives other groups as "/../x" and our
// own mounts leave them out; pid 1 has neither problem. Entering its view takes
// privilege, and without that our own has to do.
func resolveGroups(p *Process) (groups, error) {
	var viaInit groups
	err := inCgroupNamespaceOfInit(func() (err error) {
		viaInit, err = groupsInMountsOf(p, 1, "/proc/1/root")
		return err
	})
	if err == nil && viaInit.err == nil {
		return viaInit, nil
	}
	return groupsInMountsOf(p, os.Getpid(), "/")
}

// groupsInMountsOf finds p's groups among the mounts of viewer, whose root
// directory is root.
func groupsInMountsOf(p *Process, viewer int, root string) (groups, error) {
	membership, err := os.ReadFile(p.path("cgroup"))
	if err != nil {
		return groups{}, err
	}
	mounts, err := procfs.GetProcMounts(viewer)
	g := locate(parseMembership(string(membership)), mounts, root)
	g.err = cmp.Or(err, g.err)
	return g, nil
}

// inCgroupNamespaceOfInit runs read on a thread that is in pid 1's cgroup
// namespace for the time being.
func inCgroupNamespaceOfInit(read func() error) error {
	own, err := os.Open("/proc/thread-self/ns/cgroup")
	if err != nil {
		return err
	}
	defer own.Close()
	target, err := os.Open("/proc/1/ns/cgroup")
	if err != nil {
		return err
	}
	defer target.Close()
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		err := unix.Setns(int(target.Fd()), unix.CLONE_NEWCGROUP)
		if err == nil {
			err = read()
			if backErr := unix.Setns(int(own.Fd()), unix.CLONE_NEWCGROUP); backErr != nil {
				done <- backErr
				return // still locked, so the thread ends here
			}
		}
		runtime.UnlockOSThread()
		done <- err
	}()
	return <-done
}

func parseMembership(text string) []member {
	var members []member
	for line := range strings.SplitSeq(text, "\n") {
		if fields := strings.SplitN(line, ":", 3); len(fields) == 3 {
			members = append(members, member{fields[1], fields[2]})
		}
	}
	return members
}

func locate(members []member, mounts []*procfs.MountInfo, root string) groups {
	var g groups
	for _, m := range members {
		if container, pod := containerOf(m.path); g.container == "" && (container != "" || pod != "") {
			g.container, g.pod = container, pod
		}
	}
	var cpuErr, memoryErr error
	g.cpu, cpuErr = findHierarchy("cpu", members, mounts, root)
	g.memory, memoryErr = findHierarchy("memory", members, mounts, root)
	g.freezer, _ = findHierarchy("freezer", members, mounts, root) // It sets no limit.
	g.err = cmp.Or(cpuErr, memoryErr)
	return g
}

// findHierarchy picks, of the mounts that show the process's group under
// controller, the one that shows most of its ancestors.
func findHierarchy(controller string, members []member, mounts []*procfs.MountInfo, root string) (hierarchy, error) {
	// A controller is in version 2 unless a version 1 hierarchy has taken it.
	i := slices.IndexFunc(members, func(m member) bool {
		return slices.Contains(strings.Split(m.controllers, ","), controller)
	})
	best := hierarchy{unified: i < 0}
	if best.unified {
		i = slices.IndexFunc(members, func(m member) bool { return m.controllers == "" })
	}
	if i < 0 {
		return best, nil
	}
	for _, mount := range mounts {
		_, has := mount.SuperOptions[controller]
		if best.unified && mount.FSType == "cgroup2" || !best.unified && mount.FSType == "cgroup" && has {
			dirs := ancestorDirs(members[i].path, unescapeMount(mount.Root), path.Join(root, unescapeMount(mount.MountPoint)))
			if len(dirs) > len(best.dirs) && isDirectory(dirs[0]) {
				best.dirs = dirs
			}
		}
	}
	// The root group has no limits of its own to miss.
	if best.dirs == nil && members[i].path != "/" {
		return best, fmt.Errorf("%s cgroup %q: %w", controller, members[i].path, errNotMounted)
	}
	return best, nil
}

var errNotMounted = errors.New("not mounted where jvmsight can see it")

// ancestorDirs lists the directories from group up to mountPoint, where the group
// mountRoot is mounted. It is empty if group is not under mountRoot.
func ancestorDirs(group, mountRoot, mountPoint string) []string {
	below, ok := strings.CutPrefix(strings.TrimSuffix(group, "/")+"/", strings.TrimSuffix(mountRoot, "/")+"/")
	if !ok {
		return nil
	}
	dirs := []string{mountPoint}
	for name := range strings.FieldsFuncSeq(below, func(r rune) bool { return r == '/' }) {
		if name == ".." {
			return nil
		}
		dirs = append(dirs, path.Join(dirs[len(dirs)-1], name))
	}
	slices.Reverse(dirs)
	return dirs
}

// unescapeMount undoes the kernel's escapes in mountinfo, which procfs leaves.
func unescapeMount(s string) string {
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(s)
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
