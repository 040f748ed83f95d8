package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"jvmsight/internal/launch"
	"jvmsight/internal/observe"
	"jvmsight/internal/record"
)

// watchOperands is the usage of every command that observes.
const watchOperands = "[PID... | -- COMMAND...]"

// watch is an observation as the shared flags describe it.
type watch struct {
	config   observe.Config
	duration time.Duration
	// observer is set before the output is opened.
	observer *observe.Observer
}

// watchFlags defines the flags of every command that observes.
func watchFlags(flags *pflag.FlagSet) *watch {
	w := &watch{config: observe.Config{Interval: time.Second, Version: version}}
	targetFlags(flags, &w.config.Selection)
	flags.FuncP("interval", "i", "`TIME` between samples: seconds, or 500ms, 2m (default 1s)", parseTime(&w.config.Interval, minInterval))
	flags.FuncP("duration", "d", "stop after this `TIME`", parseTime(&w.duration, time.Millisecond))
	flags.BoolVar(&w.config.NoProbes, "no-probes", false, "totals in place of events: for JVMs to be checkpointed")
	return w
}

// run observes until the duration is over, a signal comes, the targets or the
// launched command end, or ctx does. It calls open once the observation is known
// to be possible, and closes that output.
func (w *watch) run(ctx context.Context, in *invocation, open func() (output, error)) error {
	if err := w.check(in); err != nil {
		return err
	}
	w.config.Launched = in.launch != nil
	if w.config.Notice == nil {
		w.config.Notice = in.notice
	}
	if !w.config.Launched {
		var stop context.CancelFunc
		ctx, stop = untilSignal(ctx)
		defer stop()
	}
	observer, err := observe.Open(w.config)
	if err != nil {
		return err
	}
	detachWhenStopped(observer)
	w.observer = observer
	out, err := open()
	if err != nil {
		return errors.Join(err, observer.Close())
	}
	stream := &streamState{output: out, started: make(chan struct{})}
	if w.config.Launched {
		return w.runLaunched(ctx, in, observer, stream)
	}
	err = w.observe(ctx, observer, stream)
	if err == nil && !stream.jvm {
		in.notice("saw no JVM; jvmsight ps lists their pids, names and containers")
	}
	return err
}

func (w *watch) check(in *invocation) error {
	c := w.config
	switch {
	case in.launch == nil:
		return nil
	case len(in.launch) == 0:
		return usagef("no command after --: give one, as in -- java -jar app.jar")
	case len(c.PIDs) > 0 || c.Match != nil || c.Container != "":
		return usagef("-- COMMAND watches what the command starts: leave out -p, pids, --match and --container")
	}
	_, err := launch.Find(in.launch[0])
	return err
}

// observe runs the observer, then closes out and the observer, in that order:
// the detach that Run began is slow, and the reader should not wait for it.
func (w *watch) observe(ctx context.Context, observer *observe.Observer, out *streamState) error {
	if w.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.duration)
		defer cancel()
	}
	return cmp.Or(observer.Run(ctx, out), out.Close(), observer.Close())
}

// runLaunched observes a command, and returns only when that has ended.
func (w *watch) runLaunched(ctx context.Context, in *invocation, observer *observe.Observer, stream *streamState) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan struct{})
	var failure int
	go func() {
		defer close(done)
		failure = in.reportError(w.observe(ctx, observer, stream))
	}()
	select {
	case <-stream.started:
	case <-done:
		if failure != 0 {
			return exitStatus(failure)
		}
	}
	status, err := launch.Run(in.launch, func(pid int) bool {
		select {
		case <-done:
			return true // nobody is watching: let it go
		default:
			return observer.Attach(pid)
		}
	})
	cancel()
	<-done
	if err != nil {
		return err
	}
	if !stream.jvm && failure == 0 {
		in.notice("saw no JVM in the command; for one that runs apart from it, use -p or --match")
	}
	return exitStatus(cmp.Or(status, failure))
}

// streamState notes how far the stream to an output has come.
type streamState struct {
	output
	// started is closed once the header has been flushed.
	started      chan struct{}
	flushed, jvm bool
}

func (p *streamState) Write(r record.Record) error {
	p.jvm = p.jvm || r.Head().Type == record.TypeJVM
	if err := p.output.Write(r); err != nil || p.flushed {
		return err
	}
	if err := p.Flush(); err != nil {
		return err
	}
	p.flushed = true
	close(p.started)
	return nil
}

// untilSignal ends ctx on SIGINT, SIGTERM or SIGHUP. A signal that comes over a
// second later kills the process, in case its output is stuck. An earlier one
// does not, because timeout(1) sends two.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancel(ctx)
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return ctx, cancel
}
