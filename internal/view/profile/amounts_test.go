package profile

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

func amountsAs(t *testing.T, event string, o Options, samples ...record.StackSample) string {
	t.Helper()
	var out strings.Builder
	if err := o.Event.Set(event); err != nil {
		t.Fatal(err)
	}
	p := New(o)
	if err := p.Write(&record.Profile{Event: o.Event.Name, Duration: time.Second, Samples: samples}); err != nil {
		t.Fatal(err)
	}
	if err := p.Render(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAmountsAreListedByLabelAndPlace(t *testing.T) {
	park := &record.Frame{Method: "jdk.internal.misc.Unsafe.park", Kind: record.FrameJNI}
	sample := func(value int64, line int, labels ...*record.Frame) record.StackSample {
		pay := &record.Frame{Method: "shop.Till.pay", File: "Till.java", Line: line, Kind: record.FrameC2}
		return record.StackSample{Value: value, Frames: append(labels, park, pay)}
	}
	class, owner := record.ClassLabel("shop.Till.class"), record.OwnerLabel(&record.ThreadRef{Name: "hog\x1b[2J;"})
	locks := []record.StackSample{sample(3e9, 7, class, owner), sample(1e9, 9, class, record.OwnerLabel(nil))}
	for _, c := range []struct {
		got  string
		want []string
	}{
		{amountsAs(t, "lock", Options{Format: Text}, locks...), []string{
			"4.00 s of waiting for locks", "4.00 s   100%  shop.Till.class", "1.00 s    25%  [owner unknown]", "3.00 s    75%  Till.class  shop.Till.pay (Till.java:7)",
		}},
		{amountsAs(t, "lock", Options{Format: Collapsed}, locks...), []string{"shop.Till.pay;jdk.internal.misc.Unsafe.park;[owner unknown];shop.Till.class 1000000000\n"}},
		{amountsAs(t, "wall", Options{Format: Text, Width: 50}, sample(9e9, 7, record.ReasonIdle.Label()), sample(1e9, 9, record.ReasonPause.Label())), []string{
			"9.00 s    90%  [idle]", "without idle threads", "1.00 s   100%  [pause]  …ill.pay (Till.java:9)",
		}},
		{amountsAs(t, "native", Options{Format: Text, Threads: true}, sample(1<<20, 7)), []string{"1.00 MiB   100%  shop.Till.pay (Till.java:7)"}},
		{amountsAs(t, "alloc", Options{Format: Text}), []string{"allocated enough for a sample"}},
	} {
		for _, want := range c.want {
			if !strings.Contains(c.got, want) || strings.Contains(c.got, "\x1b") {
				t.Errorf("want %q, and no escape, in:\n%s", want, c.got)
			}
		}
	}
}
