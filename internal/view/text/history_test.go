package text

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/history"
	"jvmsight/internal/record"
)

func TestHistoryListsIncidentsNewestFirst(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 3, 2, 14, 0, second, 0, time.UTC) }
	incident := func(kind record.FindingKind, severity record.Severity, text string, since, ended time.Time) history.Incident {
		e := record.Episode{Finding: record.Finding{Kind: kind, Severity: severity, Text: text}, Since: since, Ended: ended}
		if ended.IsZero() {
			return history.Incident{Episode: e, Last: at(600)}
		}
		return history.Incident{Episode: e, Last: ended}
	}
	shop := &history.JVM{
		Info: &record.JVM{Meta: record.Meta{PID: 7}, Name: "Shop\x1b"}, From: at(0), To: at(600),
		Gaps: []history.Gap{{From: at(20), To: at(45)}},
		Incidents: []history.Incident{
			incident(record.LockContention, record.Warning, "A pile-up.", at(60), at(62)),
			incident(record.ClassGrowth, record.Note, "Classes.", at(70), at(80)),
			incident(record.Deadlocked, record.Critical, "A cycle.", at(590), time.Time{}),
		},
	}
	var got strings.Builder
	if err := History(&got, ReportCommand("my history", true), []*history.JVM{shop}, at(601), Options{}); err != nil {
		t.Fatal(err)
	}
	const want = `History of 1 JVM, from 2026-03-02 14:00:00 to 2026-03-02 14:10:00 UTC

PID  NAME      FROM            TO              NOT RECORDED  END  CONTAINER
7    Shop\x1b  03-02 14:00:00  03-02 14:10:00  25.0 s        -    -

Incidents, newest first:

2026-03-02 14:09:50, no end yet: Deadlock (critical) in Shop\x1b, pid 7
  A cycle.
  sudo jvmsight report 'my history' -p 7 --since 2026-03-02T14:09:47Z --until 2026-03-02T14:10:03Z

2026-03-02 14:01:00 for 2.00 s: Lock contention (warning) in Shop\x1b, pid 7
  A pile-up.
  sudo jvmsight report 'my history' -p 7 --since 2026-03-02T14:00:57Z --until 2026-03-02T14:01:05Z

--full also lists 1 note.
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}
