package top

import (
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/view/viewtest"
)

// screen is a model on a Board, without a terminal.
type screen struct {
	*model
	t     testing.TB
	board *Board
	// dumps has the pids of the dumps that were asked for.
	dumps []int
}

func newScreen(t testing.TB, w, h int) *screen {
	s := &screen{t: t}
	s.board = NewBoard(func(pid int) { s.dumps = append(s.dumps, pid) })
	s.model = newModel(false, s.board.follow)
	s.Update(tea.WindowSizeMsg{Width: w, Height: h})
	if err := s.board.Write(viewtest.Header()); err != nil {
		t.Fatal(err)
	}
	return s
}

// faulty adds a JVM with a hot thread and slow safepoints, three seconds old.
func (s *screen) faulty(pid int, name string) *viewtest.JVM {
	j := viewtest.NewJVM(s.board, pid, name)
	j.Hot = true
	for range 3 {
		j.Pause(300e6, 4e6)
		j.Sample()
	}
	return j
}

var namedKeys = map[string]tea.KeyPressMsg{
	"enter": {Code: tea.KeyEnter}, "esc": {Code: tea.KeyEscape}, "tab": {Code: tea.KeyTab}, "backspace": {Code: tea.KeyBackspace},
	"up": {Code: tea.KeyUp}, "down": {Code: tea.KeyDown}, "home": {Code: tea.KeyHome}, "end": {Code: tea.KeyEnd},
	"pgup": {Code: tea.KeyPgUp}, "pgdown": {Code: tea.KeyPgDown}, "f10": {Code: tea.KeyF10}, "ctrl+c": {Code: 'c', Mod: tea.ModCtrl},
}

// keys presses each named key, and types any other text. It returns the last command.
func (s *screen) keys(keys ...string) (cmd tea.Cmd) {
	s.text()
	for _, key := range keys {
		if msg, ok := namedKeys[key]; ok {
			_, cmd = s.Update(msg)
			continue
		}
		for _, r := range key {
			_, cmd = s.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return cmd
}

// text draws what the board holds now, without styles.
func (s *screen) text() string {
	s.Update(s.board.snapshot())
	return ansi.Strip(s.View().Content)
}

// shows requires each pattern on the screen, in order.
func (s *screen) shows(patterns ...string) {
	s.t.Helper()
	text := s.text()
	rest := text
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			s.t.Fatalf("no %q at its place in\n%s", pattern, text)
		}
		rest = rest[at[1]:]
	}
}

func (s *screen) lacks(unwanted string) {
	s.t.Helper()
	if text := s.text(); strings.Contains(text, unwanted) {
		s.t.Fatalf("%q in\n%s", unwanted, text)
	}
}
