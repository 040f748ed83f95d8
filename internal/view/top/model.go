package top

import (
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// The smallest screen that is drawn on.
const (
	minWidth  = 40
	minHeight = 8
)

// model is the state of the screen.
type model struct {
	painter painter
	// follow is told the serial of the JVM whose threads are on the screen, or 0.
	follow        func(serial int)
	width, height int

	// shown is on the screen. It is latest unless the screen is frozen.
	shown, latest snapshot
	frozen        bool

	list *table[*jvm]
	// open is the JVM shown in full, nil on the list. It outlives its exit.
	open   *jvm
	exited bool
	// autoOpenOver says that a lone JVM is no longer opened unasked.
	autoOpenOver bool

	page                 page
	threads, threadPools *table[*threadRow]
	grouped              bool
	pauses               *table[pauseRow]
	methods              *table[methodRow]
	scroll               int
	// thread is the one whose stack covers the page, or nil.
	thread *record.ThreadRef

	typing, help bool
}

func newModel(mono bool, follow func(serial int)) *model {
	return &model{painter: painter{mono}, follow: follow, list: newList()}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	defer m.followThreads()
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case snapshot:
		m.latest = msg
		m.refresh()
	case tea.PasteMsg:
		if m.typing {
			m.setFilter(*m.focus().query() + strings.TrimSpace(msg.Content))
		}
	case tea.KeyPressMsg:
		return m, m.press(msg)
	}
	return m, nil
}

func (m *model) followThreads() {
	serial := 0
	if m.open != nil && m.page <= pageThreads && !m.frozen {
		serial = m.open.serial
	}
	m.follow(serial)
}

// refresh puts the latest snapshot on the screen, unless that is frozen.
func (m *model) refresh() {
	if m.frozen {
		return
	}
	m.shown = m.latest
	jvms := m.shown.jvms
	m.list.set(jvms)
	// The JVMs found at the start arrive one by one, so whether the first is alone
	// stays undecided for two intervals.
	if !m.autoOpenOver {
		if len(jvms) != 1 {
			m.open = nil
		} else if m.open == nil || m.open.serial != jvms[0].serial {
			m.openJVM(jvms[0])
		}
		m.autoOpenOver = slices.ContainsFunc(jvms, func(j *jvm) bool { return len(j.history) >= 2 })
	}
	if m.open == nil {
		return
	}
	i := slices.IndexFunc(jvms, func(j *jvm) bool { return j.serial == m.open.serial })
	m.exited = i < 0
	if m.exited {
		return
	}
	sampled := jvms[i].last != m.open.last || jvms[i].dump != m.open.dump
	m.open = jvms[i]
	m.pauses.set(pauseRows(m.open.pauses))
	if sampled {
		m.fillTables()
	}
}

func (m *model) openJVM(j *jvm) {
	m.open, m.exited, m.page, m.scroll = j, false, pageOverview, 0
	m.threads, m.threadPools, m.pauses = newThreadTable(m.painter, false), newThreadTable(m.painter, true), newPauses(m.painter)
	m.methods, m.thread = newMethods(m.painter), nil
	m.pauses.set(pauseRows(j.pauses))
	m.fillTables()
}

func (m *model) fillTables() {
	m.methods.set(methodRows(m.open))
	m.threads.set(threadRows(m.open))
	m.threadPools.set(threadPoolRows(m.open))
}

// focus returns the table that the keys act on, nil on a page of text.
func (m *model) focus() navigable {
	switch {
	case m.help:
		return nil
	case m.open == nil:
		return m.list
	case m.thread != nil || m.page == pageMemory || m.page == pageFindings:
		return nil
	case m.page == pageMethods:
		return m.methods
	case m.page == pagePauses:
		return m.pauses
	case m.grouped:
		return m.threadPools
	}
	return m.threads
}

func (m *model) View() tea.View {
	return tea.View{Content: strings.Join(m.draw(), "\n"), AltScreen: true}
}

// draw gives the screen, a line of exactly its width for each of its rows.
func (m *model) draw() []string {
	w, h := m.width, m.height
	screen := make([]string, h)
	if w < minWidth || h < minHeight {
		copy(screen, plain.wrap("jvmsight needs "+strconv.Itoa(minWidth)+"×"+strconv.Itoa(minHeight)+" or more; q quits.", w))
	} else {
		screen[0], screen[h-1] = m.titleBar(w), m.keyBar(w)
		body := screen[1 : h-1]
		if m.shown.notice != "" {
			body, screen[h-2] = body[:h-3], bold.on(layout.Cut(m.shown.notice, w))
		}
		copy(body, m.body(w, len(body)))
	}
	for i, line := range screen {
		screen[i] = layout.Fit(line, w)
	}
	return screen
}

func (m *model) body(w, h int) []string {
	switch {
	case m.help:
		return m.scrolled(bold.on("Help"), helpLines(), w, h)
	case m.open != nil:
		return m.drawJVM(m.open, w, h)
	}
	return m.drawList(w, h)
}

func (m *model) titleBar(w int) string {
	right := ""
	if !m.shown.now.IsZero() {
		right = m.shown.now.Format(time.TimeOnly)
	}
	if m.frozen {
		right = selected.on(" FROZEN ") + " " + right
	}
	room, brand := w-layout.Width(right)-1, selected.on(" jvmsight ")
	j, header := m.open, m.shown.header
	if j == nil {
		jvms := m.list.rowCount() + " JVMs"
		if jvms == "1 JVMs" {
			jvms = "1 JVM"
		}
		return spread(join(room, "  ", brand, bold.on(jvms), units.Text(header.Host), dim.on(units.Plural(header.CPUs, "CPU"))), right, w)
	}
	missing := ""
	if n := len(j.info.Unavailable); n > 0 {
		missing = dim.on(units.Count(n) + " unavailable (5)")
	}
	name := bold.on(layout.Cut(units.Text(j.info.Name), room/2))
	return spread(join(room, "  ", brand, name, "pid "+strconv.Itoa(j.info.PID), lostEvents(j), container(j.info), dim.on(versionAndCollector(j.info)), missing), right, w)
}
