package containers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

// testImage is what "make test-containers" builds.
const testImage = "localhost/jvmsight:test"

// podmanFlags let podman run where there is no systemd.
var podmanFlags = []string{"--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none"}

func podman(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(harness.Exec(t, "podman", slices.Concat(podmanFlags, args)...))
}

// runContainer starts a container with the arguments of "podman run", attached
// to its streams and passing on signals. It is removed when the test ends.
func runContainer(t *testing.T, args ...string) (id string, attached *harness.Process) {
	t.Helper()
	testenv.NeedRoot(t)
	if exec.Command("podman", slices.Concat(podmanFlags, []string{"image", "exists", testImage})...).Run() != nil {
		testenv.Skip(t, "needs podman and "+testImage+": run make test-containers")
	}
	// podman's default limits are more than root may grant in a sandbox.
	create := []string{"create", "--interactive", "--pull=never", "--network=none", "--log-driver=none",
		"--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096"}
	id = podman(t, slices.Concat(create, args)...)
	t.Cleanup(func() { podman(t, "rm", "--force", "--time=0", id) })
	start := []string{"start", "--attach", "--interactive", "--sig-proxy", id}
	return id, harness.Spawn(t, exec.Command("podman", slices.Concat(podmanFlags, start)...))
}

// runImage starts jvmsight's image with flags for podman and arguments for jvmsight.
func runImage(t *testing.T, flags []string, args ...string) *harness.Process {
	t.Helper()
	_, attached := runContainer(t, slices.Concat(flags, []string{testImage}, args)...)
	return attached
}

// containedJVM is a workload that is pid 1 of a container, and not root.
type containedJVM struct {
	*harness.JVM
	id      string
	hostPID int
}

// startContainedJVM needs no image: the container borrows the host's /usr and
// /etc, and sees the JDK through an overlay mount of its own, as containers of
// one image do.
func startContainedJVM(t *testing.T, flags ...string) containedJVM {
	t.Helper()
	jdk, classes, root := harness.DefaultJDK(t), harness.Classes(t), t.TempDir()
	harness.Must(t, os.Chmod(root, 0o755))
	for _, name := range []string{"lib", "lib64"} {
		harness.Must(t, os.Symlink("usr/"+name, filepath.Join(root, name)))
	}
	id, attached := runContainer(t, slices.Concat(flags, []string{
		"--user=4321:4321", "--no-hosts", "--tmpfs=/tmp:mode=1777",
		"--volume=/usr:/usr:ro", "--volume=/etc:/etc:ro", "--volume=" + classes + ":/classes:ro",
		"--volume=" + jdk.Home + ":" + jdk.Home + ":O",
		"--rootfs", root, jdk.Tool("java"), "-XX:+UseSerialGC", "-Xms64m", "-cp", "/classes", "Workload",
	})...)
	jvm := harness.Drive(attached)
	hostPID, err := strconv.Atoi(podman(t, "inspect", "--format={{.State.Pid}}", id))
	harness.Must(t, err)
	return containedJVM{jvm, id, hostPID}
}
