package metrics

import (
	"testing"

	"jvmsight/internal/record"
)

func TestFindingGaugeFollowsEpisodes(t *testing.T) {
	s := NewStore(Config{})
	write(s, shop(1))
	for _, c := range []struct {
		kind     record.FindingKind
		severity record.Severity
		over     bool
		want     int
	}{
		{record.Stopped, record.Warning, false, 1}, {record.Stopped, record.Critical, false, 1},
		{record.Stopped, record.Critical, true, 0}, {record.Died, record.Critical, true, 1},
	} {
		change := &record.FindingChange{Meta: at(1, 0), Episode: record.Episode{Finding: record.Finding{Kind: c.kind, Severity: c.severity}}}
		if c.over {
			change.Ended = change.Time
		}
		write(s, change, fullSample(1, 1))
		series := values(scrape(s))
		_, all := sum(series, "jvmsight_finding")
		if got, _ := sum(series, "jvmsight_finding", `kind="`+string(c.kind), `severity="`+string(c.severity)); int(got) != c.want || all != c.want {
			t.Errorf("%+v: %v, among %d series", c, got, all)
		}
	}
}
