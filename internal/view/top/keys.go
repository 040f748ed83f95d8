package top

import (
	"math"
	"strconv"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

const maxFilter = 200

// moves gives the rows and pages by which a key moves the selection.
var moves = map[string][2]int{
	"up": {-1, 0}, "k": {-1, 0}, "down": {1, 0}, "j": {1, 0},
	"pgup": {0, -1}, "pgdown": {0, 1},
	"home": {-math.MaxInt32, 0}, "end": {math.MaxInt32, 0},
}

// sorts gives the columns that a key sorts by, of which a table has one.
var sorts = map[string][]string{
	"P": {"CPU"}, "M": {"ALLOC", "HEAP"}, "N": {"PID", "TID"},
}

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	m.autoOpenOver = m.autoOpenOver || len(m.shown.jvms) > 0
	key := msg.String()
	step, isMove := moves[key]
	switch {
	case key == "ctrl+c":
		return tea.Quit
	case key == "ctrl+z":
		return tea.Suspend
	case key == "ctrl+l":
		return tea.ClearScreen
	case m.typing && (msg.Text != "" || key != "f10" && !isMove):
		m.edit(key, msg.Text)
	case key == "q" || key == "f10":
		return tea.Quit
	case isMove:
		m.move(step[0], step[1])
	case m.help:
		m.help, m.scroll = false, 0
	default:
		m.command(key)
	}
	return nil
}

// edit applies a key to the filter being typed.
func (m *model) edit(key, text string) {
	filter := *m.focus().query()
	switch key {
	case "enter":
		m.typing = false
	case "esc":
		m.typing = false
		m.setFilter("")
	case "ctrl+u":
		m.setFilter("")
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(filter)
		m.setFilter(filter[:len(filter)-size])
	default:
		m.setFilter(filter + text)
	}
}

func (m *model) setFilter(filter string) {
	if t := m.focus(); len(filter) <= maxFilter {
		*t.query() = filter
		t.filterAndSort()
	}
}

func (m *model) move(rows, pages int) {
	if t := m.focus(); t != nil {
		t.move(rows, pages)
	} else {
		m.scroll += rows + pages*(m.height-4)
	}
}

func (m *model) command(key string) {
	t := m.focus()
	if t != nil {
		m.tableCommand(t, key)
	}
	switch {
	case key == "?" || key == "h" || key == "f1":
		m.help, m.scroll = true, 0
	case key == "space" || key == "z" || key == "Z":
		m.frozen = !m.frozen
		m.refresh()
	case key == "esc" && t != nil && *t.query() != "":
		m.setFilter("")
	case m.open != nil:
		m.jvmCommand(key)
	case key == "enter" || key == "right":
		if j, ok := m.list.current(); ok {
			m.openJVM(j)
		}
	}
}

// tableCommand applies the keys that sort or filter. No other command has one of them.
func (m *model) tableCommand(t navigable, key string) {
	switch key {
	case "/", "f3", "f4":
		m.typing = true
	case "s", ">", "f6":
		t.sortNext(1)
	case "<":
		t.sortNext(-1)
	case "r", "I":
		t.reverse()
	default:
		for _, title := range sorts[key] {
			t.sortBy(title)
		}
	}
}

func (m *model) jvmCommand(key string) {
	const pages = page(len(pageNames))
	inStack := m.thread != nil
	m.scroll, m.thread = 0, nil
	switch key {
	case "esc", "left", "backspace":
		if !inStack {
			m.open = nil
		}
	case "enter", "right":
		if !inStack && m.page <= pageThreads {
			m.openThread()
		}
	case "tab":
		m.page = (m.page + 1) % pages
	case "shift+tab":
		m.page = (m.page + pages - 1) % pages
	case "1", "2", "3", "4", "5", "6":
		m.page = page(key[0] - '1')
	case "g", "f5":
		m.grouped = !m.grouped
		if m.page != pageOverview {
			m.page = pageThreads
		}
	}
}

// openThread shows the stack of the selected thread, or the threads of the selected pool.
func (m *model) openThread() {
	if !m.grouped {
		if row, ok := m.threads.current(); ok {
			m.thread = &row.ref
		}
	} else if row, ok := m.threadPools.current(); ok {
		m.grouped, m.page = false, pageThreads
		m.setFilter(row.name)
	}
}

// keyBar gives the bottom line: the filter being typed, or the keys that apply.
func (m *model) keyBar(w int) string {
	hint := func(key, label string) string { return accent.on(key) + " " + label }
	t := m.focus()
	if m.typing {
		return spread(hint("Filter:", units.Text(*t.query())+inverse.on(" ")), hint("Enter", "keep")+"  "+hint("Esc", "clear"), w)
	}
	var hints []string
	if t != nil && *t.query() != "" {
		hints = append(hints, hint("Filter:", layout.Cut(units.Text(*t.query()), 16)))
	}
	switch {
	case m.help:
		hints = append(hints, hint("Esc", "close"))
	case m.open == nil:
		hints = append(hints, hint("Enter", "open"))
	case m.thread != nil:
		hints = append(hints, hint("Esc", "back"), hint("Space", "freeze"))
	case m.page > pageThreads:
		hints = append(append(hints, m.tabs(w)...), hint("Esc", "list"))
	case m.grouped:
		hints = append(append(hints, m.tabs(w)...), hint("Enter", "its threads"), hint("Esc", "list"), hint("g", "all threads"))
	default:
		hints = append(append(hints, m.tabs(w)...), hint("Enter", "stack"), hint("Esc", "list"), hint("g", "pools"))
	}
	if t != nil {
		hints = append(hints, hint("s", "sort"), hint("/", "filter"), hint("Space", "freeze"))
	}
	right := hint("?", "help") + "  " + hint("q", "quit")
	return spread(join(w-layout.Width(right)-1, "  ", hints...), right, w)
}

// tabs names the pages. On a narrow screen, a page with a table names only itself,
// which leaves room for its keys.
func (m *model) tabs(w int) (tabs []string) {
	for i, name := range pageNames {
		number := strconv.Itoa(i + 1)
		if page(i) != m.page {
			tabs = append(tabs, accent.on(number)+" "+name)
			continue
		}
		tabs = append(tabs, selected.on(number+" "+name))
		if w < 120 && (m.page == pageThreads || m.page == pagePauses || m.page == pageMethods) {
			return []string{tabs[i], accent.on("Tab") + " next"}
		}
	}
	return tabs
}

func helpLines() []string {
	var lines []string
	for _, row := range [][2]string{
		{"↑ ↓ j k", "Move; also PgUp, PgDn, Home and End"},
		{"Enter, Esc", "Open the selected JVM, pool or thread; go back"},
		{"Tab, 1 to 6", "Overview, threads, pauses, memory, findings, methods"},
		{"g F5", "Group threads by pool"},
		{"s > < F6", "Sort by the next or the previous column; r reverses"},
		{"P M N", "Sort by CPU, by memory, by pid or tid"},
		{"/ F4", "Filter; Esc clears it"},
		{"Space z", "Freeze the screen; watching goes on"},
		{},
		{"CPU", "Of a JVM: share of its limit. Of a thread: share of a core"},
		{"STATE", "blocked: on a lock; waiting: inside a task; idle: for a task"},
		{"OWN, TOTAL", "CPU in a method's own code; with what it calls"},
		{"AVG, SYS", "CPU over the last 10 to 20 s; CPU in the kernel"},
		{"WAIT", "Runnable without a CPU, throttling included"},
		{"ALLOC", "Bytes allocated on the heap"},
		{"PAUSE", "Share of the time that the application stood still"},
		{"LONGEST", "The longest pause in the last 10 to 20 s"},
		{"THRT", "Share of the time that a CPU quota held threads back"},
		{"-", "Not known; the findings page says why"},
	} {
		lines = append(lines, accent.on(layout.Fit(row[0], 13))+row[1])
	}
	return lines
}
