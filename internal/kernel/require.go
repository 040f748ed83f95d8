package kernel

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

const btfPath = "/sys/kernel/btf/vmlinux"

type release struct{ major, minor int }

func (r release) atLeast(major, minor int) bool {
	return r.major > major || r.major == major && r.minor >= minor
}

// hasMultiLink reports whether one link can serve many uprobes. Before 6.10 such a
// link misses the threads other than the first when it is filtered by pid.
func (r release) hasMultiLink() bool { return r.atLeast(6, 10) }

// Release returns the running kernel's release, as uname -r does.
func Release() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // Cannot fail with a valid pointer.
	return unix.ByteSliceToString(name.Release[:])
}

func checkKernel() (release, error) {
	var r release
	_, err := fmt.Sscanf(Release(), "%d.%d", &r.major, &r.minor)
	if err != nil || !r.atLeast(5, 10) {
		return r, fmt.Errorf("kernel %s is too old: run jvmsight on Linux 5.10 or later", Release())
	}
	if _, err := os.Stat(btfPath); errors.Is(err, os.ErrNotExist) {
		return r, fmt.Errorf("the kernel has no BTF (%s is missing): mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y", btfPath)
	}
	if !r.atLeast(5, 11) {
		// 5.10 charges maps to this limit. If it cannot be raised, loading says so.
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	}
	return r, nil
}

// explain turns a failure to load into its cause and fix.
func explain(err error, r release) error {
	var rejected *ebpf.VerifierError
	switch {
	case errors.Is(err, unix.EPERM) && os.Geteuid() != 0:
		return errors.New("loading BPF programs needs root: run jvmsight with sudo")
	case errors.Is(err, unix.EPERM) && !r.atLeast(5, 11):
		return errors.New("loading BPF programs is not permitted: run the container with --privileged, or with the capabilities in docs/install.md and no limit on locked memory")
	case errors.Is(err, unix.EPERM):
		return errors.New("loading BPF programs is not permitted: run the container with --privileged, or with the capabilities in docs/install.md")
	case errors.As(err, &rejected) && len(rejected.Log) > 0:
		return fmt.Errorf("kernel %s rejected a BPF program; please report this log: %+w", Release(), rejected)
	}
	return fmt.Errorf("load BPF programs: %w", err)
}
