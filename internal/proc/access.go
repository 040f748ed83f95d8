package proc

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// CheckAccess says why we may not read the process's memory, and what to do about
// that. It returns nil if we may, or the process has gone. Any user may read their
// own processes, unless the host forbids it.
func (p *Process) CheckAccess() error {
	// The kernel checks the permission before it finds that nothing is at this address.
	_, err := p.Memory().ReadAt(make([]byte, 1), 0)
	if !errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if os.Geteuid() == 0 {
		return errors.New("reading its memory needs root's capabilities: in a container, add --privileged")
	}
	// Yama withholds a process's memory, but not its links in /proc.
	_, err = os.Readlink(p.path("exe"))
	if err == nil {
		return errors.New("reading its memory needs root, since this host restricts ptrace (see kernel.yama.ptrace_scope): run jvmsight with sudo")
	}
	return errors.New("reading its memory needs root: run jvmsight with sudo")
}

// OpenFile opens a regular file as the process would find it: no link leads out of its root.
// A relative name starts at its working directory.
func (p *Process) OpenFile(name string) (*os.File, error) {
	if !strings.HasPrefix(name, "/") {
		dir, err := os.Readlink(p.path("cwd"))
		if err != nil {
			return nil, err
		}
		name = dir + "/" + name
	}
	root, err := os.OpenFile(p.path("root"), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(int(root.Fd()), name, &how)
	if err != nil {
		return nil, err
	}
	return reopenRegular(fd)
}

// openByName opens a mapped file without the privilege that map_files takes.
func (p *Process) openByName(image Image) (*os.File, error) {
	f, err := p.openPath(image)
	if err == nil {
		var stat unix.Stat_t
		err = unix.Fstat(int(f.Fd()), &stat)
		// The device in maps is not that of stat on btrfs and overlayfs.
		if err == nil && stat.Ino == image.Inode {
			return f, nil
		}
		f.Close()
	}
	return nil, errors.New("it is no longer at its path, and only root can reach it: run jvmsight with sudo")
}

// openPath opens what is at a mapping's path. A file in memory, such as ZGC's heap,
// has none, and is found among the process's descriptors.
func (p *Process) openPath(image Image) (*os.File, error) {
	if !strings.HasPrefix(image.Path, "/memfd:") {
		return p.OpenFile(image.Path)
	}
	descriptors, err := os.ReadDir(p.path("fd"))
	if err != nil {
		return nil, err
	}
	for _, descriptor := range descriptors {
		name := p.path("fd/" + descriptor.Name())
		if target, _ := os.Readlink(name); strings.HasPrefix(target, image.Path) {
			return OpenRegular(name)
		}
	}
	return nil, os.ErrNotExist
}
