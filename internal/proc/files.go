package proc

import (
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"
)

// readKernelFile is os.ReadFile for the small files that are read for every JVM and sample, in a third of the system calls.
// The kernel gives such a file whole if there is room.
func readKernelFile(name string) (string, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &os.PathError{Op: "open", Path: name, Err: err}
	}
	defer unix.Close(fd) //nolint:errcheck // Only read.
	var room [4096]byte
	n, err := unix.Read(fd, room[:])
	if err != nil || n == len(room) {
		text, err := os.ReadFile(name)
		return string(text), err
	}
	return string(room[:n]), nil
}

// ControlFiles reads each file of a cgroup once, for the processes that are measured at one
// moment: they share most of their groups' ancestors. It is safe for concurrent use.
type ControlFiles struct {
	mu    sync.Mutex
	files map[[2]string]func() (string, error)
}

func (c *ControlFiles) read(dir, name string) (string, error) {
	c.mu.Lock()
	content := c.files[[2]string{dir, name}]
	if content == nil {
		content = sync.OnceValues(func() (string, error) { return readKernelFile(path.Join(dir, name)) })
		if c.files == nil {
			c.files = map[[2]string]func() (string, error){}
		}
		c.files[[2]string{dir, name}] = content
	}
	c.mu.Unlock()
	return content()
}
