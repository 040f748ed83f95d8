package proc

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"jvmsight/internal/testenv"

	"golang.org/x/sys/unix"
)

func addressOf(b []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&b[0]))) }

func TestPagesReadsAFileWithoutMappingItIn(t *testing.T) {
	testenv.NeedRoot(t)
	page := os.Getpagesize()
	want := bytes.Repeat([]byte("0123456"), 100*page)
	name := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(name, want, 0o600); err != nil {
		t.Fatal(err)
	}
	f := must(os.Open(name))
	defer f.Close()
	want = want[page:]
	mapped := must(unix.Mmap(int(f.Fd()), int64(page), len(want), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE))
	defer func() { _ = unix.Munmap(mapped) }()
	self := openSelf(t)
	resident := func() int64 {
		for _, m := range must(self.ResidentMappings()) {
			if m.Path == name {
				return m.Resident
			}
		}
		return -1
	}
	pages := must(self.Pages())
	defer pages.Close()
	got := make([]byte, len(want)-3)
	for _, at := range []int{5, 300 * page, len(want) - 1} {
		// A page that is written after it was seen absent is no longer the file's.
		mapped[at], want[at] = 'x', 'x'
		before := resident()
		must(pages.ReadAt(got, int64(addressOf(mapped))+3))
		if after := resident(); !bytes.Equal(got, want[3:]) || after != before || after <= 0 {
			t.Errorf("equal: %v; resident %d, then %d", bytes.Equal(got, want[3:]), before, after)
		}
	}
}

func TestPagesOfAnonymousMemory(t *testing.T) {
	page := os.Getpagesize()
	mapped := must(unix.Mmap(-1, 0, 8*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON))
	defer func() { _ = unix.Munmap(mapped) }()
	_ = unix.Madvise(mapped, unix.MADV_NOHUGEPAGE) // fails if the kernel has none
	mapped[page], mapped[5*page] = 1, 1+mapped[3*page]
	pages := must(openSelf(t).Pages())
	defer pages.Close()
	start := addressOf(mapped)
	if got := must(pages.Anonymous(start, start+uint64(len(mapped)))); got != int64(2*page) {
		t.Errorf("%d bytes resident, want the two pages written", got)
	}
	got := bytes.Repeat([]byte{9}, len(mapped))
	must(pages.ReadAt(got, int64(start)))
	if !bytes.Equal(got, mapped) {
		t.Error("contents differ")
	}
	for _, addr := range []int64{0, -8, 1 << 62} {
		if _, err := pages.ReadAt(got, addr); err == nil {
			t.Errorf("read at %#x", addr)
		}
	}
}
