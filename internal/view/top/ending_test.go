package top

import (
	"slices"
	"testing"

	"jvmsight/internal/record"
)

func TestAnEndIsAnnounced(t *testing.T) {
	b, meta := NewBoard(func(int) {}), record.Meta{PID: 7}
	killed := record.Period{Exit: &record.Ending{Reason: record.ReasonSignal, Signal: "SIGKILL"}}
	for _, r := range []record.Record{&record.JVM{Meta: meta, Name: "shop"}, &record.Summary{Meta: meta, Period: killed}, &record.Exit{Meta: meta}} {
		if err := b.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	const want = "shop (pid 7) was killed by SIGKILL"
	if got := b.snapshot().notice; got != want || !slices.Contains(b.Notices(), want) {
		t.Errorf("the notice is %q", got)
	}
}
