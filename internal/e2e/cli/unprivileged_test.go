package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/testenv"
)

func TestPSAndMemoryWithoutRoot(t *testing.T) {
	ns, jdk, dir := harness.NewNamespace(t), harness.DefaultJDK(t), harness.SharedDir(t)
	binary, classes := filepath.Join(dir, "jvmsight"), filepath.Join(dir, "classes")
	harness.Exec(t, "install", "-m", "755", harness.Binary(t), binary)
	harness.Exec(t, "cp", "-r", "--no-preserve=mode", harness.Classes(t), classes)
	asNobody := []string{testenv.NeedTool(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"}
	run := func(args ...string) harness.Result {
		return ns.Spawn(t, exec.Command(asNobody[0], slices.Concat(asNobody[1:], []string{binary}, args)...)).Finish()
	}
	argv := jdk.Argv(t, harness.Options{Flags: harness.TinyFlags, Wrap: asNobody})
	argv[slices.Index(argv, harness.Classes(t))] = classes
	own := harness.Drive(ns.Spawn(t, harness.CommandOf(argv)))
	own.Call("Shop.stock", 5000)
	roots := jdk.Start(t, harness.Options{Flags: harness.TinyFlags, Namespace: ns})
	ownPID, rootsPID := strconv.Itoa(own.OwnPID), strconv.Itoa(roots.OwnPID)

	requireRefusal(t, run("memory", rootsPID), 1, `root.*sudo`)
	both := ns.Run(t, "memory", "--match", "Workload")
	check.Equal(t, "exit status with two matches", both.Code, 1)
	check.Text(t, both.Stderr, ownPID+" (Workload), "+rootsPID)
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] != '0' {
		requireRefusal(t, run("memory", ownPID), 1, `ptrace_scope.*sudo`)
		return
	}
	ps := run("ps", "--json")
	check.Equal(t, "JVMs listed", strings.Count(ps.Stdout, "\n"), 1)
	check.Text(t, ps.Stdout, `"pid":`+ownPID+`,"name":"Workload"`, `"collector":"Serial"`)
	check.Text(t, ps.Stderr, "other users' JVMs")
	m := harness.MemoryOf(t, run("memory", "--json", "--match", "Workload", "--holders", "Cart"))
	check.Chains(t, m, map[string]int64{harness.CartChain: 5000})
	checkThreadsWithoutRoot(t, own, run)
}
