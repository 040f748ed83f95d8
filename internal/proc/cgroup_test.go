package proc

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/testenv"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var someID = strings.Repeat("0123456789abcdef", 4)

func TestContainerOf(t *testing.T) {
	const uid = "1b2c3d4e-0000-4abc-8def-123456789abc"
	const hash = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
	expand := strings.NewReplacer("UID_", strings.ReplaceAll(uid, "-", "_"), "UID", uid, "ID", someID, "OUTER", strings.Repeat("f", 64))
	for _, c := range []struct{ path, container, pod string }{
		{"/docker/ID", someID, ""},
		{"/system.slice/docker-ID.scope", someID, ""},
		{"/../docker-ID.scope", someID, ""},
		{"/libpod_parent/libpod-ID", someID, ""},
		{"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-ID.scope/container", someID, ""},
		{"/machine.slice/libpod-conmon-ID.scope", "", ""},
		{"/kubepods/burstable/podUID/ID", someID, uid},
		{"/kubepods/podUID/crio-ID", someID, uid},
		{"/kubepods/pod" + hash + "/ID", someID, hash},
		{"/kubepods.slice/kubepods-podUID_.slice/cri-containerd-ID.scope", someID, uid},
		{"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podUID_.slice/crio-ID.scope", someID, uid},
		{"/kubepods.slice/kubepods-podUID_.slice/crio-conmon-ID.scope", "", uid},
		{"/system.slice/containerd.service/kubepods-besteffort-podUID_.slice:cri-containerd:ID", someID, uid},
		{"/docker/OUTER/kubelet/kubepods/podUID/ID", someID, uid},
		{"/docker/ID0", "", ""},
		{"/system.slice/podman.service", "", ""},
		{"/", "", ""},
	} {
		if container, pod := containerOf(expand.Replace(c.path)); container != c.container || pod != c.pod {
			t.Errorf("%s: container %q, pod %q", c.path, container, pod)
		}
	}
}

func unified(root, point string) *procfs.MountInfo {
	return &procfs.MountInfo{FSType: "cgroup2", Root: root, MountPoint: point}
}

func legacy(controller, root, point string) *procfs.MountInfo {
	return &procfs.MountInfo{FSType: "cgroup", Root: root, MountPoint: point, SuperOptions: map[string]string{controller: ""}}
}

func TestLimits(t *testing.T) {
	root := writeFiles(t, map[string]string{
		"v 2/a/cpu.max": "150000 100000\n", "v 2/a/memory.max": "max\n",
		"v 2/a/b/cpu.max": "max 100000\n", "v 2/a/b/memory.max": "2048\n",
		"v 2/a/b/memory.stat": "anon 1000\nfile 900\nshmem 20\npagetables 3\nslab_reclaimable 50\n",
		"mem/m/memory.stat":   "rss 1\ntotal_cache 900\ntotal_rss 7000\ntotal_shmem 30\n",
		"v 2/a/b/c:d/cpu.max": "30000 10000\n", "v 2/a/b/c:d/memory.max": "4096\n",
		"v 2/wide/cpu.max":     "6400000 100000\n",
		"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n",
		"cpu/a/cpu.cfs_quota_us": "10000\n", "cpu/a/cpu.cfs_period_us": "50000\n",
		"mem/memory.limit_in_bytes": "9223372036854771712\n", "mem/m/memory.limit_in_bytes": "8192\n",
	})
	whole := []*procfs.MountInfo{unified("/a/b", `/v\0402/a/b`), unified("/", `/v\0402`), legacy("cpu", "/", "/cpu"), legacy("memory", "/", "/mem")}
	for _, c := range []struct {
		name, membership string
		mounts           []*procfs.MountInfo
		want             Limits
		err              error
	}{
		{"least along the hierarchy", "0::/a/b/c:d\n", whole, Limits{1.5, 2048, 1023}, nil},
		{"quota above the CPUs", "0::/wide\n", whole, Limits{8, 0, 0}, nil},
		{"root", "0::/\n", whole, Limits{8, 0, 0}, nil},
		{"root, nothing mounted", "0::/\n", nil, Limits{8, 0, 0}, nil},
		{"version 1 beside 2", "3:cpuset:/x\n2:cpuacct,cpu:/a\n1:memory:/m\n0::/a/b\n", whole, Limits{0.2, 8192, 7030}, nil},
		{"version 1, no limit", "2:cpu:/\n1:memory:/\n", whole, Limits{8, 0, 0}, nil},
		{"only a subtree mounted", "0::/a/b/c:d\n", whole[:1], Limits{3, 2048, 1023}, nil},
		{"beside the mounted subtree", "0::/a/bb\n", whole[:1], Limits{}, errNotMounted},
		{"outside our namespace", "0::/../a\n", whole, Limits{}, errNotMounted},
	} {
		got, err := locate(parseMembership(c.membership), c.mounts, root).limits(new(ControlFiles), 8)
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %+v, %v; want %+v, %v", c.name, got, err, c.want, c.err)
		}
	}
}

// testGroup is a real cgroup under the CPU controller.
type testGroup struct {
	t       *testing.T
	dir     string
	unified bool
}

func rootGroup(t *testing.T) testGroup {
	testenv.NeedRoot(t)
	own := must(openSelf(t).Cgroup()).located()
	if len(own.cpu.dirs) == 0 || unix.Access(own.cpu.dirs[len(own.cpu.dirs)-1], unix.W_OK) != nil {
		testenv.Skip(t, "needs a writable CPU controller")
	}
	root := testGroup{t, own.cpu.dirs[len(own.cpu.dirs)-1], own.cpu.unified}
	return root.child("jvmsight-test-" + rand.Text())
}

func (g testGroup) child(name string) testGroup {
	if g.unified {
		g.write("cgroup.subtree_control", "+cpu")
	}
	g.dir = filepath.Join(g.dir, name)
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		g.t.Fatal(err)
	}
	g.t.Cleanup(func() { _ = os.Remove(g.dir) })
	return g
}

func (g testGroup) write(name, value string) {
	if err := os.WriteFile(filepath.Join(g.dir, name), []byte(value), 0); err != nil {
		g.t.Fatal(err)
	}
}

func (g testGroup) add(pid int) { g.write("cgroup.procs", strconv.Itoa(pid)) }

// setQuota takes microseconds of each 100 ms.
func (g testGroup) setQuota(micros string) {
	if g.unified {
		g.write("cpu.max", micros)
	} else {
		g.write("cpu.cfs_quota_us", micros)
	}
}

func TestLimitsFollowChangesAndMoves(t *testing.T) {
	parent := rootGroup(t)
	first, second := parent.child("docker-"+someID+".scope"), parent.child("other")
	p, _ := startCat(t, exec.Command("cat"))
	first.add(p.PID)
	cgroup := must(p.Cgroup())
	if cgroup.Container != someID {
		t.Errorf("Container = %q", cgroup.Container)
	}
	expect := func(step string, want float64) {
		if err := cgroup.Locate(); err != nil {
			t.Fatal(err)
		}
		if got := must(cgroup.Limits(new(ControlFiles))).Cores; got != want {
			t.Errorf("%s: %v cores, want %v", step, got, want)
		}
	}
	var one unix.CPUSet
	for cpu := 0; cpu < 1024; cpu++ {
		one.Zero()
		one.Set(cpu)
		if err := unix.SchedSetaffinity(p.PID, &one); err == nil {
			break
		}
	}
	expect("pinned", 1)
	parent.setQuota("50000")
	expect("quota on the parent", 0.5)
	second.setQuota("25000")
	second.add(p.PID)
	expect("moved", 0.25)
	if err := errors.Join(unix.Kill(p.PID, unix.SIGKILL), p.Wait(t.Context())); err != nil {
		t.Fatal(err)
	}
	expect("dead, and not yet reaped", 0.25)
}

// The test runs itself in stages, to stand where a container does: in a sibling
// cgroup that is the root of its own cgroup namespace, with the host's cgroup
// mounts covered. A new PID namespace lets the first stage be the host's pid 1.
func TestLimitsFromAContainer(t *testing.T) {
	stage := func(name string, clone uintptr, env ...string) {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(append(os.Environ(), env...), "STAGE="+name)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: clone, Unshareflags: unix.CLONE_NEWNS}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
	}
	mount := func(fs, dir string) {
		if err := unix.Mount(fs, dir, fs, 0, ""); err != nil {
			t.Fatal(err)
		}
	}
	switch os.Getenv("STAGE") {
	case "host":
		mount("proc", "/proc")
		parent := rootGroup(t)
		parent.setQuota("75000")
		theirs, ours := parent.child("theirs"), parent.child("ours")
		p, _ := startCat(t, exec.Command("cat"))
		theirs.add(p.PID)
		stage("runtime", 0, fmt.Sprint("TARGET=", p.PID), "GROUP="+ours.dir)
	case "runtime":
		testGroup{t: t, dir: os.Getenv("GROUP")}.add(os.Getpid())
		mount("tmpfs", "/sys/fs/cgroup")
		stage("container", unix.CLONE_NEWCGROUP)
	case "container":
		p := must(Open(must(strconv.Atoi(os.Getenv("TARGET")))))
		if seen := string(must(os.ReadFile(p.path("cgroup")))); !strings.Contains(seen, ":/../theirs\n") {
			t.Errorf("not in a cgroup namespace:\n%s", seen)
		}
		if got := must(must(p.Cgroup()).Limits(new(ControlFiles))).Cores; got != 0.75 {
			t.Errorf("%v cores, want the parent's 0.75", got)
		}
	default:
		rootGroup(t) // skips where the stages could not run
		stage("host", unix.CLONE_NEWPID)
	}
}

func FuzzMembership(f *testing.F) {
	f.Add("0::/kubepods/pod1b2c3d4e-0000-4abc-8def-123456789abc/"+someID+"\n", "/kubepods")
	f.Add("4:cpu,cpuacct:/../../x:y\n", "/..")
	f.Fuzz(func(t *testing.T, text, mountRoot string) {
		for _, m := range parseMembership(text) {
			if container, _ := containerOf(m.path); container != "" && (len(container) != 64 || !strings.Contains(m.path, container)) {
				t.Errorf("container %q from %q", container, m.path)
			}
			for _, dir := range ancestorDirs(m.path, mountRoot, "/mount") {
				if !strings.HasPrefix(dir+"/", "/mount/") {
					t.Errorf("%q leaves the mount: %q", m.path, dir)
				}
			}
		}
	})
}
