package main

import (
	"bytes"
	"cmp"
	"context"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/view/text"
	"jvmsight/internal/view/top"
)

var topCommand = command{
	name:    "top",
	summary: "Show JVMs live; also what plain jvmsight does on a terminal",
	about: `Shows each JVM's findings, CPU, heap, threads and pauses as they change. With
no target it lists every JVM. Press ? for the keys and q to quit.`,
	examples: `  sudo jvmsight top
  sudo jvmsight top -p 4242 -i 500ms`,
	setup: setupTop,
}

func setupTop(flags *pflag.FlagSet) func(*invocation) error {
	w := watchFlags(flags)
	w.stackRateFlag(flags, backgroundStackRate)
	return func(in *invocation) error {
		if in.launch != nil {
			return usagef("top cannot share the terminal with a command: start it elsewhere and use -p, or use jvmsight stat -- COMMAND")
		}
		if err := top.Check(in.stdin, in.stdout); err != nil {
			return cmp.Or[error](w.check(in), usageError{err})
		}
		// SIGQUIT would otherwise end the process with the terminal still raw.
		ctx, quit := signal.NotifyContext(context.Background(), syscall.SIGQUIT)
		defer quit()
		s := &topOutput{Board: top.NewBoard(func(pid int) { w.observer.RequestDump(pid) }), in: in, restore: func() error { return nil }}
		defer func() { _ = s.restore() }() // for a panic; otherwise Close has done it
		w.config.Events, w.config.Notice = record.DefaultEvents(), s.Notice
		err := w.run(ctx, in, func() (output, error) {
			if len(w.config.PIDs) > 0 {
				s.summaries = summariesOnly{text.NewReport(&s.summaryText, text.Options{Width: terminalWidth(in.stdout)})}
			}
			s.start(ctx, quit)
			return s, nil
		})
		for _, message := range s.Notices() {
			in.notice(message)
		}
		return err
	}
}

// topOutput is the output of top. It has the terminal from start until Close, or
// until the user quits.
type topOutput struct {
	*top.Board
	in *invocation
	// restore gives the terminal back. It may be called again.
	restore func() error
	// quit is done once the user has quit.
	quit context.Context
	// With -p, summaries are kept in summaryText, so that the figures of a JVM that
	// ends do not vanish with the screen.
	summaries   output
	summaryText bytes.Buffer
}

func (s *topOutput) start(ctx context.Context, quit context.CancelFunc) {
	s.quit = ctx
	ctx, stop := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		err := top.Run(ctx, s.Board, s.in.stdin, s.in.stdout)
		if ctx.Err() == nil {
			quit()
		}
		ended <- err
	}()
	s.restore = sync.OnceValue(func() error {
		stop()
		return <-ended
	})
}

func (s *topOutput) Write(r record.Record) error {
	if s.summaries != nil && r.Head().Type != record.TypeThreadDump {
		if err := s.summaries.Write(r); err != nil {
			return err
		}
	}
	return s.Board.Write(r)
}

func (s *topOutput) Close() error {
	if err := s.restore(); err != nil || s.summaries == nil || s.quit.Err() != nil {
		return err
	}
	if err := s.summaries.Close(); err != nil {
		return err
	}
	_, err := s.summaryText.WriteTo(s.in.stdout)
	return err
}
