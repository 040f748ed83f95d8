package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"jvmsight/internal/testenv"

	"golang.org/x/sys/unix"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// startCat runs a command that echoes its input, and returns once it does.
// Closing the writer ends it.
func startCat(t *testing.T, cmd *exec.Cmd) (*Process, io.Closer) {
	t.Helper()
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	must(in.Write([]byte("x")))
	must(out.Read(make([]byte, 1)))
	p := must(Open(cmd.Process.Pid))
	t.Cleanup(p.Close)
	return p, in
}

func openSelf(t *testing.T) *Process {
	p := must(Open(os.Getpid()))
	t.Cleanup(p.Close)
	return p
}

func TestIdentity(t *testing.T) {
	cmd := exec.Command("cat", "-", "", "a b")
	cmd.Env = []string{"KEY_LONGER=no", "KEY=a=b"}
	before := time.Now()
	p, _ := startCat(t, cmd)
	if got := must(p.Args()); !slices.Equal(got, cmd.Args) {
		t.Errorf("Args = %q", got)
	}
	if p.Getenv("KEY") != "a=b" || p.Getenv("KE") != "" || p.Comm() != "cat" {
		t.Errorf("KEY = %q, KE = %q, Comm = %q", p.Getenv("KEY"), p.Getenv("KE"), p.Comm())
	}
	if p.StartTime.Before(before.Add(-time.Second)) || p.StartTime.After(time.Now().Add(time.Second)) {
		t.Errorf("StartTime = %v, started at %v", p.StartTime, before)
	}
	if !p.DescendsFrom(os.Getpid()) || p.DescendsFrom(p.PID) || openSelf(t).DescendsFrom(p.PID) {
		t.Error("DescendsFrom does not follow parents only")
	}
	if parent := os.Getppid(); parent != 0 && !p.DescendsFrom(parent) {
		t.Error("DescendsFrom misses the grandparent")
	}
	if !slices.Contains(must(PIDs()), p.PID) {
		t.Error("PIDs misses the child")
	}
}

func TestExit(t *testing.T) {
	p, stop := startCat(t, exec.Command("cat"))
	waited := make(chan error)
	go func() { waited <- p.Wait(t.Context()) }()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.Wait(cancelled); !errors.Is(err, context.Canceled) || p.Exited() {
		t.Fatalf("while it runs: Wait = %v, Exited = %v", err, p.Exited())
	}
	stop.Close()
	if err := <-waited; err != nil || !p.Exited() {
		t.Fatalf("after its end: Wait = %v, Exited = %v", err, p.Exited())
	}
	_, openErr := Open(p.PID)
	_, sizeErr := p.Size()
	_, readErr := p.Memory().ReadAt(make([]byte, 1), 4096)
	for _, err := range []error{openErr, sizeErr, readErr} {
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("on a zombie: %v, want ErrNotFound", err)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	for _, pid := range []int{0, -1, 1 << 23, 1<<32 + 1} {
		if _, err := Open(pid); !errors.Is(err, ErrNotFound) {
			t.Errorf("Open(%d): %v", pid, err)
		}
	}
	for _, task := range must(os.ReadDir("/proc/self/task")) {
		if tid := must(strconv.Atoi(task.Name())); tid != os.Getpid() {
			if _, err := Open(tid); err == nil || !strings.Contains(err.Error(), fmt.Sprint("thread of process ", os.Getpid())) {
				t.Errorf("Open(thread): %v", err)
			}
			return
		}
	}
	t.Fatal("no second thread")
}

func TestCPUTimeIsTheProcessClock(t *testing.T) {
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &before)
	got := must(openSelf(t).CPUTime())
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &after)
	if int64(got) < before.Nano() || int64(got) > after.Nano() {
		t.Errorf("CPUTime = %d, not in [%d, %d]", got, before.Nano(), after.Nano())
	}
}

func TestSizeAgreesWithStatus(t *testing.T) {
	p, _ := startCat(t, exec.Command("cat"))
	status := must(p.proc.NewStatus())
	want := Size{Virtual: int64(status.VmSize), Resident: int64(status.VmRSS), Private: int64(status.RssAnon)}
	if got := must(p.Size()); got != want {
		t.Errorf("Size = %+v, want %+v", got, want)
	}
}

func TestOpenImageOfReplacedFile(t *testing.T) {
	testenv.NeedRoot(t)
	content := must(os.ReadFile(must(exec.LookPath("cat"))))
	name := filepath.Join(t.TempDir(), "odd \n dir", "cat")
	if err := errors.Join(os.Mkdir(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o755)); err != nil {
		t.Fatal(err)
	}
	p, _ := startCat(t, exec.Command(name))
	if err := errors.Join(os.Remove(name), os.WriteFile(name, []byte("another"), 0o755)); err != nil {
		t.Fatal(err)
	}
	images := slices.DeleteFunc(must(p.Images()), func(i Image) bool { return !i.Main })
	if len(images) != 1 || images[0].Path != name || images[0].Name != "cat" {
		t.Fatalf("main images = %+v", images)
	}
	f := must(p.OpenImage(images[0]))
	defer f.Close()
	if !bytes.Equal(must(io.ReadAll(f)), content) {
		t.Error("OpenImage did not give the mapped file")
	}
}

func TestOpenFileStartsARelativeNameAtTheWorkingDirectory(t *testing.T) {
	cmd := exec.Command("cat")
	cmd.Dir = t.TempDir()
	jar := filepath.Join(cmd.Dir, "my shop.jar")
	if err := os.WriteFile(jar, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p, _ := startCat(t, cmd)
	for _, name := range []string{jar, "my shop.jar", "../" + filepath.Base(cmd.Dir) + "/my shop.jar"} {
		f, err := p.OpenFile(name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		f.Close()
	}
}

func TestOpenRegularRefusesAPipe(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	if err := unix.Mkfifo(name, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenRegular(name); err == nil {
		t.Error("opened a pipe")
	}
}

// guardedPage maps a page of known bytes followed by an unreadable one.
func guardedPage(t *testing.T) ([]byte, uint64) {
	size := os.Getpagesize()
	pages := must(unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	t.Cleanup(func() { _ = unix.Munmap(pages) })
	for i := range size {
		pages[i] = byte(i%251 + 1)
	}
	if err := unix.Mprotect(pages[size:], unix.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	return pages[:size], uint64(uintptr(unsafe.Pointer(&pages[0])))
}

func TestReadAtStopsAtUnreadableMemory(t *testing.T) {
	page, addr := guardedPage(t)
	got := make([]byte, 16)
	n, err := openSelf(t).Memory().ReadAt(got, int64(addr)+int64(len(page))-8)
	if n != 8 || err == nil || !bytes.Equal(got[:8], page[len(page)-8:]) {
		t.Errorf("ReadAt = %d, %v, % x", n, err, got)
	}
}

func TestGatherFailsBadAddressesAlone(t *testing.T) {
	page, base := guardedPage(t)
	end := base + uint64(len(page))
	addrs := make([]uint64, 2*maxRanges+50)
	for i := range addrs {
		addrs[i] = base + uint64(i)
	}
	bad := map[int]uint64{0: 0, 7: end, 8: end - 4, 9: 1 << 63, maxRanges + 9: ^uint64(0), len(addrs) - 1: 8}
	for i, addr := range bad {
		addrs[i] = addr
	}
	out, ok := bytes.Repeat([]byte{0xff}, 8*len(addrs)), make([]bool, len(addrs))
	openSelf(t).Memory().Gather(addrs, 8, out, ok)
	for i := range addrs {
		want := page[i : i+8]
		_, isBad := bad[i]
		if isBad {
			want = make([]byte, 8)
		}
		if ok[i] == isBad || !bytes.Equal(out[8*i:8*i+8], want) {
			t.Errorf("part %d: ok %v, % x, want % x", i, ok[i], out[8*i:8*i+8], want)
		}
	}
}

func TestReadHost(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"stat":    "cpu  100 20 3 5000 70 4 5 900 50 0\ncpu0 1 0 0 0 0 0 0 0 0 0\ncpu2 1 0 0 0 0 0 0 0 0 0\n",
		"meminfo": "MemTotal: 900 kB\nMemFree: 100 kB\nMemAvailable: 300 kB\n",
	})
	want := Host{Busy: 1320 * time.Millisecond, CPUs: 2, FreeBytes: 100 << 10, AvailableBytes: 300 << 10}
	if got := must(readHost(dir)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := must(ReadHost()); got.CPUs < 1 || got.Busy <= 0 || got.AvailableBytes <= 0 {
		t.Errorf("this machine: %+v", got)
	}
}

// writeFiles makes a directory of the given files.
func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
