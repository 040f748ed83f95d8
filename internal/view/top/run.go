package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"
)

// snapshotInterval is the least time between snapshots, however fast records come.
const snapshotInterval = 200 * time.Millisecond

// ErrNoTerminal says that there is nowhere to draw.
var ErrNoTerminal = errors.New("top needs a terminal: use jvmsight stat in a pipe, a script or a log")

// Check returns ErrNoTerminal unless in and out are a terminal that can move its cursor.
func Check(in io.Reader, out io.Writer) error {
	keyboard, _ := in.(*os.File)
	display, _ := out.(*os.File)
	if !term.IsTerminal(keyboard.Fd()) || !term.IsTerminal(display.Fd()) || os.Getenv("TERM") == "dumb" {
		return ErrNoTerminal
	}
	return nil
}

// Run shows board until the user quits or ctx ends, and restores the terminal
// before it returns. Signals are the caller's to turn into the end of ctx.
func Run(ctx context.Context, board *Board, in io.Reader, out io.Writer) error {
	mono, profile := os.Getenv("NO_COLOR") != "", colorprofile.ANSI
	if mono {
		profile = colorprofile.ASCII
	}
	program := tea.NewProgram(newModel(mono, board.follow), tea.WithInput(in), tea.WithOutput(out),
		tea.WithColorProfile(profile), tea.WithFPS(30), tea.WithoutSignalHandler())
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go sendSnapshots(ctx, board, program)
	if _, err := program.Run(); err != nil {
		return fmt.Errorf("terminal: %w", err)
	}
	return nil
}

// sendSnapshots sends the program snapshots, and makes it quit when ctx ends.
func sendSnapshots(ctx context.Context, board *Board, program *tea.Program) {
	defer program.Quit()
	for {
		select {
		case <-ctx.Done():
			return
		case <-board.changed:
			program.Send(board.snapshot())
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(snapshotInterval):
		}
	}
}
