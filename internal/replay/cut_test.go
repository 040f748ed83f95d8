package replay

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/view/viewtest"
)

func TestPart(t *testing.T) {
	at := func(seconds float64) time.Time { return viewtest.Start.Add(time.Duration(seconds * 1e9)) }
	stream := collected{viewtest.Header()}
	shop, other := viewtest.NewJVM(&stream, 7, "Shop"), viewtest.NewJVM(&stream, 8, "Other")
	for second := range 40 {
		if second == 12 {
			shop.Pause(900*time.Millisecond, 0)
		} else {
			shop.Pause(0, time.Millisecond)
		}
		shop.Sample()
		other.Sample()
	}
	stream = append(stream, &record.Exit{Meta: record.Meta{Type: record.TypeExit, Time: at(40), PID: 7}, Ending: record.Ending{Reason: record.ReasonOOMKill}})
	text := recordtest.Encode(t, stream)
	for _, c := range []struct {
		cut               Cut
		seconds, episodes int
		exited            bool
	}{
		{Cut{}, 40, 2, true},
		{Cut{Since: at(10.4), Until: at(15.4)}, 5, 1, false},
		{Cut{Since: at(12.1), Until: at(12.2)}, 1, 1, false},
		{Cut{Until: at(10)}, 10, 0, false},
		{Cut{Since: at(30)}, 10, 1, true},
	} {
		var got collected
		c.cut.PIDs = []int{7}
		if _, err := Part(record.NewReader(bytes.NewReader(text)), c.cut, &got); err != nil {
			t.Fatal(err)
		}
		var summaries []*record.Summary
		for _, r := range got {
			if s, ok := r.(*record.Summary); ok {
				summaries = append(summaries, s)
			}
		}
		s := summaries[0]
		if len(summaries) != 1 || s.Duration != time.Duration(c.seconds)*time.Second || len(s.Episodes) != c.episodes || (s.Exit != nil) != c.exited {
			t.Errorf("%+v: %d summaries, the first of %v with %+v and the exit %v", c, len(summaries), s.Duration, s.Episodes, s.Exit)
		}
		if p := s.Pauses; p.Count != int64(c.seconds) || p.Groups[0].Count != p.Count {
			t.Errorf("%+v: %d pauses, of which %d have events", c, p.Count, p.Groups[0].Count)
		}
	}
	for _, cut := range []Cut{{Since: at(41)}, {PIDs: []int{9}}} {
		if _, err := Part(record.NewReader(bytes.NewReader(text)), cut, new(collected)); !errors.Is(err, ErrNothingChosen) {
			t.Errorf("%+v: %v", cut, err)
		}
	}
}
