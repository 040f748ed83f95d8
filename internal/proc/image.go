package proc

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

const maxImages = 8192

// Image is a file that a process has mapped executable.
type Image struct {
	Path               string // as the process names it, without " (deleted)"
	Name               string // the last element of Path
	Start, End, Offset uint64 // its first executable mapping
	Inode              uint64
	Main               bool // the process's executable
}

// Images lists the files mapped executable, in order of address.
func (p *Process) Images() ([]Image, error) {
	type file struct {
		device, path string
		inode        uint64
	}
	exe, _ := os.Readlink(p.path("exe")) // a kernel thread has none
	exe = undeleted(exe)
	seen := map[file]bool{}
	var images []Image
	err := p.scanMaps("maps", func(m Mapping) error {
		key := file{m.Device, m.Path, m.Inode}
		if !m.Exec || m.Inode == 0 || seen[key] {
			return nil
		}
		if len(images) == maxImages {
			return fmt.Errorf("more than %d executable files", maxImages)
		}
		seen[key] = true
		images = append(images, Image{
			Path: m.Path, Name: path.Base(m.Path),
			Start: m.Start, End: m.End, Offset: m.Offset,
			Inode: m.Inode, Main: m.Path == exe,
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return images, nil
}

func (p *Process) mappedFile(start, end uint64) string {
	return p.path(fmt.Sprintf("map_files/%x-%x", start, end))
}

// StillMaps reports whether a file's mapping is known to be as it was. It costs the same however many others there are.
func (p *Process) StillMaps(m Mapping) bool {
	var stat unix.Stat_t
	return unix.Stat(p.mappedFile(m.Start, m.End), &stat) == nil && stat.Ino == m.Inode
}

// OpenImage opens the very file that is mapped, even if it has been deleted or
// replaced, or is in another mount namespace. It refuses all but regular files.
// Without root the file must still be at its path.
func (p *Process) OpenImage(image Image) (*os.File, error) {
	f, err := OpenRegular(p.mappedFile(image.Start, image.End))
	if errors.Is(err, unix.EPERM) {
		f, err = p.openByName(image)
	}
	if err != nil && p.Exited() {
		return nil, notFound(p.PID)
	}
	if err != nil {
		return nil, fmt.Errorf("open %q of pid %d: %w", image.Name, p.PID, err)
	}
	return f, nil
}

// OpenRegular opens a regular file. It looks first, since opening a device can have effects.
func OpenRegular(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return reopenRegular(fd)
}

// reopenRegular takes over an O_PATH descriptor.
func reopenRegular(fd int) (*os.File, error) {
	defer unix.Close(fd) //nolint:errcheck // nothing was written
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil, errors.New("not a regular file")
	}
	// O_NONBLOCK: do not wait for the holder of a lease.
	return os.OpenFile("/proc/self/fd/"+strconv.Itoa(fd), os.O_RDONLY|unix.O_NONBLOCK, 0)
}
