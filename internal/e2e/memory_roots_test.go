package e2e

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

func TestJDKCoreMemory(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
		jvm.Call("Shop.stock", 5000)
		m := jvm.Memory("--holders", "Cart")
		checkChains(t, m, map[string]int64{cartChain: 5000})
		checkCategorySums(t, record.MemoryCategory{ResidentBytes: m.ResidentBytes, Children: m.Categories})
		if !m.Consistent || len(m.Notes) > 0 {
			t.Errorf("estimate %q, notes %q", m.Estimate, m.Notes)
		}
	})
}

func TestJDKMemoryFollowsJNIGlobalHandles(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		library, include := filepath.Join(t.TempDir(), "libpin.so"), filepath.Join(jdk.Home, "include")
		harness.Exec(t, harness.NeedTool(t, "gcc"), "-shared", "-fPIC", "-I", include, "-I", include+"/linux", "-o", library, "testdata/pin.c")
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
		jvm.Call("Shop.pin", library)
		holders := jvm.Memory("--holders", "Shop$Pinned").Holders
		if len(holders) != 1 || !slices.Equal(holders[0].Path, []string{"JNI global handle", "Pinned"}) {
			t.Errorf("holders: %+v", holders)
		}
	})
}

// The walk is of a list in no order of address, which takes seconds.
func TestMemoryShowsProgressAndStopsOnInterrupt(t *testing.T) {
	const links = 3_000_000
	harness.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx512m", "-XX:+UseSerialGC"}})
	jvm.Call("Shop.link", links, true)
	screen, terminal := openMemoryTerminal(t)
	cmd := harness.Command(t, "memory", "--heap", "--json", "-p", strconv.Itoa(jvm.PID))
	cmd.Stderr = terminal
	walk := harness.Spawn(t, cmd)
	harness.Must(t, screen.SetReadDeadline(time.Now().Add(harness.Timeout())))
	for lines, line := bufio.NewReader(screen), ""; !strings.Contains(line, "Walking the heap") || strings.Contains(line, " 0 objects"); {
		var err error
		line, err = lines.ReadString('\r')
		harness.Must(t, err)
	}
	m := harness.MemoryOf(t, walk.Interrupt())
	if n := shopClasses(m.Histogram)["Shop$Link"].Instances; m.Consistent || !strings.Contains(m.Estimate, "interrupted") || n >= links {
		t.Errorf("%d links, estimate %q", n, m.Estimate)
	}
}

func openMemoryTerminal(t *testing.T) (screen, terminal *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	harness.Must(t, err)
	screen = os.NewFile(uintptr(fd), "ptmx")
	t.Cleanup(func() { screen.Close() })
	harness.Must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	harness.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { terminal.Close() })
	return screen, terminal
}
