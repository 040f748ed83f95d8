package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"

	"jvmsight/internal/discover"
	"jvmsight/internal/hotspot/heapwalk"
	"jvmsight/internal/inspect"
	"jvmsight/internal/observe"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/text"
)

var memoryCommand = command{
	name:     "memory",
	summary:  "Show where a JVM's memory is, and what holds it",
	operands: "[PID]",
	about: "Divides one JVM's resident memory into categories. It can also count the\n" +
		"reachable objects by class, and name the fields that keep them alive.\n" +
		"The JVM is not paused, and nothing is attached to it. Your own needs no root.",
	examples: `  jvmsight memory 4242
  sudo jvmsight memory --match kafka --heap
  sudo jvmsight memory -p 4242 --holders com.example.Cart`,
	setup: setupMemory,
}

func setupMemory(flags *pflag.FlagSet) func(*invocation) error {
	var chosen discover.Selection
	var options inspect.Options
	targetFlags(flags, &chosen)
	flags.Lookup("pid").Usage = "the JVM with this `PID`"
	flags.BoolVar(&options.Heap, "heap", false, "count the reachable objects by class, and name the fields that hold most")
	flags.Func("holders", "show what keeps instances of `CLASS` alive; implies --heap", func(s string) error {
		options.Walk.Holders = strings.TrimSpace(s)
		if options.Walk.Holders == "" || s[0] == '-' {
			return errors.New("give the name of a class, as --heap lists it")
		}
		return nil
	})
	top := flags.Int("top", 10, "list `N` classes and chains; --json has them all")
	asJSON := flags.Bool("json", false, "print a header and a memory record, one a line")
	return func(in *invocation) error {
		if *top < 1 {
			return usagef("--top must be at least 1")
		}
		pid, err := chooseOne(in, "memory", chosen)
		if err != nil {
			return err
		}
		options.Heap = options.Heap || options.Walk.Holders != ""
		m, err := inspectMemory(in, pid, options)
		if err != nil {
			return err
		}
		if !*asJSON {
			return text.Memory(explainingWriter{in.stdout}, m, *top, text.Options{Width: terminalWidth(in.stdout)})
		}
		out := record.NewWriter(explainingWriter{in.stdout})
		return errors.Join(out.Write(observe.Header(version)), out.Write(m), out.Flush())
	}
}

func inspectMemory(in *invocation, pid int, options inspect.Options) (*record.Memory, error) {
	// Nearly all of a walk's memory is bitmaps that stay in use: by default the
	// runtime would let garbage grow to as much again.
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(10))
	}
	ctx, cancel := untilSignal(context.Background())
	defer cancel()
	if options.Heap && terminalWidth(in.stderr) > 0 {
		options.Walk.Progress = func(p heapwalk.Progress) { showProgress(in.stderr, p) }
		defer fmt.Fprint(in.stderr, clearLine)
	}
	return inspect.Memory(ctx, pid, options)
}

const clearLine = "\r\x1b[K"

func showProgress(w io.Writer, p heapwalk.Progress) {
	doing := "Walking the heap"
	if p.Waiting {
		doing = "Waiting for a collection"
	}
	fmt.Fprintf(w, "%s%s: %s, %s", clearLine, doing, units.Plural(p.Objects, "object"), units.Bytes(p.Bytes))
}
