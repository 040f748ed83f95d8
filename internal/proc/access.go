package proc

import (
	"errors"
	"io/fs"
	"os"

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
func (p *Process) OpenFile(name string) (*os.File, error) {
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
	f, err := p.OpenFile(image.Path)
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
