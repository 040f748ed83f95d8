package kernel

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jvmsight/internal/proc"
)

func rejection(last string) error {
	return fmt.Errorf("program on_switch: %w", &ebpf.VerifierError{Cause: unix.EINVAL, Log: []string{"12: (85) call bpf_probe_read_kernel#113", last}})
}

func TestAFailureToLoadHasItsOwnCause(t *testing.T) {
	if lacksSchedInfo() {
		t.Skip("this kernel has a cause of its own")
	}
	old, supported := release{4, 18}, release{5, 10}
	for _, c := range []struct {
		err     error
		release release
		want    string
	}{
		{rejection("unknown func bpf_probe_read_kernel#113"), supported, "lockdown=integrity"},
		{rejection("unknown func bpf_probe_read_kernel#113"), old, "lockdown=integrity"},
		{rejection("program of this type cannot use helper bpf_probe_read#4"), supported, "lockdown=integrity"},
		{rejection("unknown func bpf_ringbuf_output#130"), supported, "please report this log"},
		{rejection("invalid func unknown#113"), old, "Linux 5.10 or later"},
		{fmt.Errorf("map events: %w", ebpf.ErrNotSupported), old, "Linux 5.10 or later"},
		{fmt.Errorf("map events: %w", ebpf.ErrNotSupported), supported, "load BPF programs: map events"},
		{&ebpf.VerifierError{Cause: unix.EMFILE, Log: []string{"processed 9 insns"}}, old, "ulimit -n"},
		{unix.ENFILE, supported, "fs.file-max"},
	} {
		if got := proc.WithFix(explain(c.err, c.release)).Error(); !strings.Contains(got, c.want) {
			t.Errorf("%v on %v: %q lacks %q", c.err, c.release, got, c.want)
		}
	}
}
