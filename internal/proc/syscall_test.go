package proc

import (
	"bytes"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"jvmsight/internal/remote"
)

// pollFDs has two struct pollfd: descriptor 5 for reading, and 6 for writing.
var pollFDs = []byte{5, 0, 0, 0, unix.POLLIN, 0, 0, 0, 6, 0, 0, 0, unix.POLLOUT, 0, 0, 0}

func callLine(number, first, second int) string {
	return fmt.Sprintf("%d %#x %#x 0x0 0x0 0x0 0x0 0x7f10 0x7f20\n", number, first, second)
}

func TestParseCall(t *testing.T) {
	for line, want := range map[string]Call{
		"":                              {},
		"running\n":                     {},
		"-1 0x7f10 0x7f20\n":            {SP: 0x7f10, PC: 0x7f20},
		callLine(unix.SYS_READ, 9, 0):   {OpRead, 9, 0x7f10, 0x7f20, false},
		callLine(unix.SYS_FUTEX, 0, 0):  {"", 0, 0x7f10, 0x7f20, true},
		callLine(unix.SYS_PPOLL, 0, 1):  {OpRead, 5, 0x7f10, 0x7f20, false},
		callLine(unix.SYS_PPOLL, 8, 1):  {OpWrite, 6, 0x7f10, 0x7f20, false},
		callLine(unix.SYS_PPOLL, 0, 2):  {OpSelect, 0, 0x7f10, 0x7f20, false},
		callLine(unix.SYS_PPOLL, 0, 0):  {"", 0, 0x7f10, 0x7f20, false},
		callLine(unix.SYS_PPOLL, 64, 1): {"", 0, 0x7f10, 0x7f20, false},
	} {
		if got := parseCall(line, remote.New(bytes.NewReader(pollFDs))); got != want {
			t.Errorf("%q gave %+v, want %+v", line, got, want)
		}
	}
}

func FuzzParseCall(f *testing.F) {
	f.Add(callLine(unix.SYS_PPOLL, 0, 1), pollFDs)
	f.Fuzz(func(t *testing.T, line string, memory []byte) {
		if call := parseCall(line, remote.New(bytes.NewReader(memory))); call.Operation == opPoll {
			t.Errorf("%q is left as a poll", line)
		}
	})
}
