package text

import (
	"strings"
	"testing"

	"jvmsight/internal/record"
)

func TestSummaryListsTheHottestMethods(t *testing.T) {
	s := &record.Summary{Period: record.Period{Stacks: &record.Stacks{Samples: 190, Incomplete: 19, Lost: 10, Methods: []record.HotMethod{
		{Frame: record.Frame{Method: "java.util.regex.Pattern$Loop.match"}, Own: 152, Total: 152},
		{Frame: record.Frame{Method: "shop.Tax.rate\x1b[2J"}, Own: 38, Total: 38},
		{Frame: record.Frame{Method: "java.lang.Thread.run"}, Total: 171},
		{Frame: record.Frame{Method: "shop.Mail.check"}, Total: 152},
	}}}}
	const want = `
    OWN    TOTAL  METHOD (190 samples, 10% incomplete, 5.0% lost)
    80%      80%  java.util.regex.Pattern$Loop.match
    20%      20%  shop.Tax.rate\x1b[2J

    OWN    TOTAL  APPLICATION METHOD, WITH WHAT IT CALLS
     0%      80%  shop.Mail.check
    20%      20%  shop.Tax.rate\x1b[2J

`
	if got := strings.Join(summaryLines(&record.JVM{}, s, Options{Width: 80}), "\n"); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
}
