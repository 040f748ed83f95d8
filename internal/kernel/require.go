package kernel

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

const btfPath = "/sys/kernel/btf/vmlinux"

type release struct{ major, minor int }

func (r release) atLeast(major, minor int) bool {
	return r.major > major || r.major == major && r.minor >= minor
}

// isSupported reports whether the version alone promises what jvmsight needs.
func (r release) isSupported() bool { return r.atLeast(5, 10) }

// hasMultiLink reports whether one link can serve many uprobes. Before 6.10 such a
// link misses the threads other than the first when it is filtered by pid.
func (r release) hasMultiLink() bool { return r.atLeast(6, 10) }

// allocatesAnywhere reports whether a tracing program may use a hash map that is not preallocated.
// Earlier kernels warn of that, or refuse it (check_map_prog_compatibility in kernel/bpf/verifier.c).
func (r release) allocatesAnywhere() bool { return r.atLeast(6, 1) }

// Release returns the running kernel's release, as uname -r does.
func Release() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // Cannot fail with a valid pointer.
	return unix.ByteSliceToString(name.Release[:])
}

// checkKernel refuses no version: vendors add what jvmsight needs to older kernels, as in RHEL 8.
func checkKernel() (release, error) {
	var r release
	_, _ = fmt.Sscanf(Release(), "%d.%d", &r.major, &r.minor) // What cannot be read counts as old.
	_, err := os.Stat(btfPath)
	switch {
	case errors.Is(err, os.ErrNotExist) && !r.isSupported():
		return r, tooOld(errors.New("it has no BTF"))
	case errors.Is(err, os.ErrNotExist):
		return r, fmt.Errorf("the kernel has no BTF (%s is missing): mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y", btfPath)
	}
	if !r.atLeast(5, 11) {
		// 5.10 charges maps to this limit. If it cannot be raised, loading says so.
		_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	}
	return r, nil
}

func tooOld(cause error) error {
	return fmt.Errorf("kernel %s is too old (%w): run jvmsight on Linux 5.10 or later", Release(), cause)
}

// withdrawnHelper matches the verifier's words, old and new, for a helper that it
// knows but does not offer. Lockdown withdraws these in bpf_base_func_proto. The log is the
// evidence, since a container seldom has /sys/kernel/security/lockdown.
var withdrawnHelper = regexp.MustCompile(`(unknown func|cannot use helper) bpf_probe_read(_kernel)?(_str)?#`)

// lacksSchedInfo reports whether the kernel was built without CONFIG_SCHED_INFO, which leaves that structure empty.
func lacksSchedInfo() bool {
	types, err := btf.LoadKernelSpec()
	if err != nil {
		return false
	}
	var info *btf.Struct
	err = types.TypeByName("sched_info", &info)
	if err != nil {
		return errors.Is(err, btf.ErrNotFound)
	}
	return !slices.ContainsFunc(info.Members, func(m btf.Member) bool { return m.Name == "run_delay" })
}

// hasFewDescriptors reports whether loading may have run out of them. A test for a
// feature that fails for that reason says that the kernel lacks the feature.
func hasFewDescriptors() bool {
	const enoughToLoad = 64
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Cannot fail with a valid pointer.
	return limit.Cur < enoughToLoad
}

// explain turns a failure to load into its cause and fix. A lack of descriptors is left to [proc.WithFix].
func explain(err error, r release) error {
	var rejected *ebpf.VerifierError
	hasLog := errors.As(err, &rejected) && len(rejected.Log) > 0
	switch {
	case errors.Is(err, unix.EMFILE), errors.Is(err, ebpf.ErrNotSupported) && hasFewDescriptors():
		return fmt.Errorf("load BPF programs: %w", unix.EMFILE)
	case errors.Is(err, unix.ENFILE):
		return fmt.Errorf("load BPF programs: %w", unix.ENFILE)
	case errors.Is(err, unix.EPERM) && os.Geteuid() != 0:
		return errors.New("loading BPF programs needs root: run jvmsight with sudo")
	case errors.Is(err, unix.EPERM) && !r.atLeast(5, 11):
		return errors.New("loading BPF programs is not permitted: run the container with --privileged, or with the capabilities in docs/install.md and no limit on locked memory")
	case errors.Is(err, unix.EPERM):
		return errors.New("loading BPF programs is not permitted: run the container with --privileged, or with the capabilities in docs/install.md")
	case hasLog && slices.ContainsFunc(rejected.Log, withdrawnHelper.MatchString):
		return errors.New("kernel lockdown forbids BPF programs to read kernel memory: boot with lockdown=integrity in place of lockdown=confidentiality")
	case lacksSchedInfo():
		return errors.New("the kernel does not count how long threads wait for a CPU (it has no sched_info): boot a kernel built with CONFIG_SCHED_INFO=y, which CONFIG_SCHEDSTATS=y turns on")
	case !r.isSupported():
		return tooOld(err)
	case hasLog:
		return fmt.Errorf("kernel %s rejected a BPF program; please report this log: %+w", Release(), rejected)
	}
	return fmt.Errorf("load BPF programs: %w", err)
}
