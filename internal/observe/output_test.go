package observe

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/episode"
	"jvmsight/internal/record"
)

func TestStalledSinkLosesEventsButNoSummary(t *testing.T) {
	s := stream{out: newOutput(), wanted: record.Events{record.TypePause: true}, episodes: episode.NewTracker(7)}
	meta := func(typ record.Type) record.Meta { return record.Meta{Type: typ, Time: time.Unix(1, 0), PID: 7} }
	position := s.put(&record.JVM{Meta: meta(record.TypeJVM)})
	events := []record.Record{&record.GC{Meta: meta(record.TypeGC)}}
	for range maxQueued + 9 {
		events = append(events, &record.Pause{Meta: meta(record.TypePause)})
	}
	if dropped := s.events(events); dropped != 10 || s.out.done(position) {
		t.Errorf("dropped %d events, want 10; done before any write: %v", dropped, s.out.done(position))
	}
	s.end(&record.Exit{Meta: meta(record.TypeExit)})
	s.end(nil)
	s.out.close()

	var text bytes.Buffer
	if err := s.out.writeTo(record.NewWriter(&text), Header("test")); err != nil || !s.out.done(position) {
		t.Fatalf("error %v, done %v", err, s.out.done(position))
	}
	for typ, want := range map[string]int{"jvm": 1, "pause": maxQueued - 1, "gc": 0, "summary": 1, "exit": 1} {
		if got := strings.Count(text.String(), `{"type":"`+typ+`"`); got != want {
			t.Errorf("%d %s records, want %d", got, typ, want)
		}
	}
}
