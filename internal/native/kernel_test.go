package native

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

func kernelOf(kallsyms string) *Files {
	var f Files
	f.kernel.read(strings.NewReader(kallsyms))
	return &f
}

func TestKernelFrames(t *testing.T) {
	f := kernelOf("ffffffffc0000000 t xfs_read\t[xfs]\nffffffff81000000 T do_exit\nffffffff81000000 t alias\n" +
		"ffffffff810000f0 T __pfx_schedule\nffffffff81000100 T schedule\nffffffff82000000 D jiffies\nffffffffc1000000 t bpf_prog_1\t[bpf]\n")
	for addr, want := range map[uint64]record.Frame{
		0xffffffff81000000: {Method: "do_exit"},
		0xffffffff81000104: {Method: "schedule"},
		0xffffffffc0000010: {Method: "xfs_read", File: "xfs"},
		0xffffffffc1000010: {Method: "[bpf]"},
		0xffffffff82000000: {Method: "[kernel]"},
		0xffffffff80000000: {Method: "[kernel]"},
	} {
		want.Kind = record.FrameKernel
		if got := f.Kernel(addr); *got != want || got != f.Kernel(addr+1) {
			t.Errorf("%#x: got %v, want one %v", addr, got, want)
		}
	}
	if got := kernelOf("0000000000000000 T do_exit\n").Kernel(1); got.Method != "[kernel]" {
		t.Errorf("with hidden addresses: %v", got)
	}
}

func TestEveryKernelSymbolIsFound(t *testing.T) {
	long := strings.Repeat("f", blockBytes/8) // so that there are several blocks
	rapid.Check(t, func(t *rapid.T) {
		addrs := rapid.SliceOfNDistinct(rapid.Uint64Range(1, 1<<15), 0, 100, rapid.ID).Draw(t, "addresses")
		var text strings.Builder
		for _, addr := range addrs {
			fmt.Fprintf(&text, "%x t %s%d\t[module]\n", addr, long, addr)
		}
		f := kernelOf(text.String())
		slices.Sort(addrs)
		before := "[kernel]"
		for _, addr := range addrs {
			name := fmt.Sprint(long, addr)
			if f.Kernel(addr-1).Method != before || f.Kernel(addr).Method != name {
				t.Fatalf("around %d: %v and %v", addr, f.Kernel(addr-1), f.Kernel(addr))
			}
			before = name
		}
	})
}
