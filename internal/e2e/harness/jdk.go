package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"jvmsight/internal/testenv"
)

// JDK is an installed JDK.
type JDK struct {
	Home string
	// Version is the feature release, such as 8 or 21.
	Version int
	// Library is the path of its libjvm.so.
	Library string

	collectors func() []Collector
}

// Collector is a garbage collector and the flags that select it.
type Collector struct {
	// Name is unique within a JDK. Family is the name in a jvm record.
	Name, Family string
	Flags        []string
}

// Concurrent reports whether all of the collector's work is in concurrent cycles.
func (c Collector) Concurrent() bool { return c.Family == "ZGC" || c.Family == "Shenandoah" }

// Tool returns the path of a program of the JDK, such as "java" or "jfr".
func (j JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

// Collectors returns the collectors to test: those with which the JDK starts.
func (j JDK) Collectors() []Collector { return j.collectors() }

// JDKs returns the JDKs under test.
func JDKs(t testing.TB) []JDK {
	t.Helper()
	all, err := jdks()
	if errors.Is(err, exec.ErrNotFound) {
		testenv.Skip(t, "needs java on PATH, or JVMSIGHT_JDKS")
	}
	Must(t, err)
	return all
}

// DefaultJDK returns the JDK for tests that need only one.
func DefaultJDK(t testing.TB) JDK {
	t.Helper()
	return JDKs(t)[0]
}

// EachJDK runs test as root in a subtest for each JDK, named like "jdk17".
func EachJDK(t *testing.T, test func(*testing.T, JDK)) {
	t.Helper()
	testenv.NeedRoot(t)
	for _, jdk := range JDKs(t) {
		t.Run(fmt.Sprint("jdk", jdk.Version), func(t *testing.T) { test(t, jdk) })
	}
}

// EachCollector runs test as root in a subtest for each JDK and each of its
// collectors, named like "jdk17/G1".
func EachCollector(t *testing.T, test func(*testing.T, JDK, Collector)) {
	t.Helper()
	EachJDK(t, func(t *testing.T, jdk JDK) {
		if len(jdk.Collectors()) < cmp.Or(len(changedIn[jdk.Version]), 3) {
			t.Fatalf("this JDK should have more collectors, but starts only with %v", jdk.Collectors())
		}
		for _, collector := range jdk.Collectors() {
			t.Run(collector.Name, func(t *testing.T) { test(t, jdk, collector) })
		}
	})
}

var jdks = sync.OnceValues(func() (all []JDK, err error) {
	launchers := []string{"java"}
	if homes := filepath.SplitList(os.Getenv("JVMSIGHT_JDKS")); len(homes) > 0 {
		launchers = nil
		for _, home := range homes {
			launchers = append(launchers, filepath.Join(home, "bin", "java"))
		}
	}
	for _, java := range launchers {
		jdk, err := inspect(java)
		if err != nil {
			return nil, err
		}
		all = append(all, jdk)
	}
	return all, nil
})

var (
	versionProperty = regexp.MustCompile(`java\.specification\.version = (?:1\.)?(\d+)`)
	homeProperty    = regexp.MustCompile(`(?m)java\.home = (.*?)(?:/jre)?$`)
	libraryProperty = regexp.MustCompile(`sun\.boot\.library\.path = (.*)`)
)

func inspect(java string) (JDK, error) {
	out, err := output(java, "-XshowSettings:properties", "-version")
	if err != nil {
		return JDK{}, err
	}
	version, home, library := versionProperty.FindStringSubmatch(out), homeProperty.FindStringSubmatch(out), libraryProperty.FindStringSubmatch(out)
	if version == nil || home == nil || library == nil {
		return JDK{}, fmt.Errorf("%s does not list its properties:\n%s", java, out)
	}
	jdk := JDK{Home: home[1], Library: filepath.Join(library[1], "server", "libjvm.so")}
	jdk.Version, err = strconv.Atoi(version[1])
	jdk.collectors = sync.OnceValue(func() (usable []Collector) {
		for _, c := range candidates(jdk.Version) {
			if only := changedIn[jdk.Version]; only != nil && !slices.Contains(only, c.Name) {
				continue
			}
			if _, err := output(java, append(c.Flags, "-Xmx64m", "-version")...); err == nil {
				usable = append(usable, c)
			}
		}
		return usable
	})
	return jdk, err
}

// changedIn keeps two releases to the collectors whose layout is neither that of the
// release before them in the matrix nor that of the one after.
var changedIn = map[int][]string{20: {"G1"}, 23: {"Serial", "G1"}}

// candidates lists what a build of a version may have. Later JDKs only warn
// about the flags of CMS and of ZGC's modes, so trying them is not enough.
func candidates(version int) []Collector {
	const experimental = "-XX:+UnlockExperimentalVMOptions"
	list := []Collector{
		{"Serial", "Serial", []string{"-XX:+UseSerialGC"}},
		{"Parallel", "Parallel", []string{"-XX:+UseParallelGC"}},
		{"G1", "G1", []string{"-XX:+UseG1GC"}},
		{"Shenandoah", "Shenandoah", []string{experimental, "-XX:+UseShenandoahGC"}},
	}
	if version < 14 {
		list = append(list, Collector{"CMS", "CMS", []string{"-XX:+UseConcMarkSweepGC"}})
	}
	if version < 23 {
		list = append(list, Collector{"ZGC", "ZGC", []string{experimental, "-XX:+UseZGC"}})
	}
	switch {
	case version >= 23:
		list = append(list, Collector{"GenerationalZGC", "ZGC", []string{"-XX:+UseZGC"}})
	case version >= 21:
		list = append(list, Collector{"GenerationalZGC", "ZGC", []string{"-XX:+UseZGC", "-XX:+ZGenerational"}})
	}
	if version >= 25 {
		list = append(list, Collector{"GenerationalShenandoah", "Shenandoah",
			[]string{experimental, "-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"}})
	}
	return list
}
