package check

import (
	"fmt"
	"slices"
	"testing"

	"jvmsight/internal/record"
)

// Finding returns the one finding of a kind, whose text must have each phrase.
func Finding(t *testing.T, summary *record.Summary, kind record.FindingKind, phrases ...string) record.Finding {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(summary.Findings), func(f record.Finding) bool { return f.Kind != kind })
	if len(found) != 1 {
		t.Errorf("%d findings of kind %s, want 1, among %s", len(found), kind, describeFindings(summary))
		return record.Finding{}
	}
	t.Logf("%s: %s", kind, found[0].Text)
	Text(t, found[0].Text, phrases...)
	return found[0]
}

func Blame(t *testing.T, summary *record.Summary, kind record.FindingKind, tid int, name string, phrases ...string) {
	t.Helper()
	if finding := Finding(t, summary, kind, append(phrases, name)...); finding.Kind != "" {
		Equal(t, "thread of "+string(kind), record.Value(finding.Thread), record.ThreadRef{TID: tid, Name: name})
	}
}

func NoFindings(t *testing.T, summary *record.Summary, kinds ...record.FindingKind) {
	t.Helper()
	for _, f := range summary.Findings {
		if len(kinds) == 0 || slices.Contains(kinds, f.Kind) {
			t.Errorf("unexpected finding %s: %s", f.Kind, f.Text)
		}
	}
}

func describeFindings(summary *record.Summary) (text string) {
	for _, f := range summary.Findings {
		text += fmt.Sprintf("\n%s: %s", f.Kind, f.Text)
	}
	return text
}
