package main

import (
	"testing"
	"time"
)

func TestSinceAndUntil(t *testing.T) {
	zone := time.FixedZone("", 3600)
	recorded := time.Date(2026, 3, 2, 23, 0, 0, 0, zone)
	soon, later := recorded.Add(90*time.Minute), recorded.AddDate(0, 1, 0)
	for _, c := range []struct {
		since, until string
		now          time.Time
		want         string
	}{
		{"23:05", "23:10:30", later, "2026-03-02T23:05:00+01:00 2026-03-02T23:10:30+01:00"},
		{"23:55", "0:05", later, "2026-03-02T23:55:00+01:00 2026-03-03T00:05:00+01:00"},
		{"00:20", "00:40", soon, "2026-03-03T00:20:00+01:00 2026-03-03T00:40:00+01:00"},
		{"2026-03-02", " 2026-03-02 23:05 ", soon, "2026-03-02T00:00:00+01:00 2026-03-02T23:05:00+01:00"},
		{"2026-03-02t22:00:00.5z", "2026-03-02 22:05:00 UTC", soon, "2026-03-02T23:00:00+01:00 2026-03-02T23:05:00+01:00"},
		{"03-02 23:05:10", "03-04 1:00", later, "2026-03-02T23:05:10+01:00 2026-03-04T01:00:00+01:00"},
		{"12-31 23:00", "2026-01-01 10:00 UTC", soon, "2025-12-31T23:00:00+01:00 2026-01-01T11:00:00+01:00"},
		{"22:05 UTC", "23:10:30 utc", soon, "2026-03-02T23:05:00+01:00 2026-03-03T00:10:30+01:00"},
		{"23:10", "23:05", later, "--since 2026-03-02T23:10:00+01:00 is not before --until 2026-03-02T23:05:00+01:00"},
	} {
		var p part
		if since, until := p.since.Set(c.since), p.until.Set(c.until); since != nil || until != nil {
			t.Fatal(c, since, until)
		}
		cut, err := p.cut(recorded, c.now)
		got := stamp(cut.Since, recorded) + " " + stamp(cut.Until, recorded)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%q to %q: %s, want %s", c.since, c.until, got, c.want)
		}
	}
	for text, want := range map[string]time.Duration{"15m": 15 * time.Minute, "-15m": 15 * time.Minute, "15 minutes ago": 15 * time.Minute, "2d": 48 * time.Hour, "now": 0} {
		if got, err := parseAgo(text); got != want || err != nil {
			t.Errorf("%q is %v ago: %v", text, got, err)
		}
	}
	for _, text := range []string{"", "15", "25:00", "noon", "2026-03-02 22:05:00 XYZT"} {
		if new(when).Set(text) == nil {
			t.Errorf("%q was taken for a time", text)
		}
	}
}

func TestHistorySize(t *testing.T) {
	for text, want := range map[string]byteSize{"256MB": 256e6, "256m": 256e6, "1.5 GB": 15e8, "512Mi": 512 << 20, "1GiB": 1 << 30, "70000": 70000, "": 0, "-1MB": 0, "5 pages": 0} {
		var got byteSize
		if err := got.Set(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q is %d: %v", text, got, err)
		}
	}
}
