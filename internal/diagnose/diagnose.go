// Package diagnose turns a summary into findings. docs/findings.md lists the
// thresholds, and changes with them.
package diagnose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/record"
)

// scored is a finding with roughly the share of the period that it harms.
type scored struct {
	record.Finding
	harm float64
}

var rules = []func(*record.Period) []scored{
	slowSafepoint, nonGCPauses, explicitGC, gcOverhead, allocationStall,

	diedInPause, safepointStorm,

	lockContention, exhaustedPools, pinnedThreads,

	throttled, cpuStarved, hotCPU, threadChurn,

	allocatingThreads, heapNearLimit, classGrowth,
}

// anyPID stands in a finding's command for the option that picks its JVM.
const anyPID = " -p PID"

// Of returns the Findings of a summary, with its pid in the commands that they advise.
func Of(s *record.Summary) []record.Finding {
	findings := Findings(&s.Period)
	for i, f := range findings {
		findings[i].Text = strings.ReplaceAll(f.Text, anyPID, " -p "+strconv.Itoa(s.PID))
	}
	return findings
}

// Findings returns what is wrong with a JVM over a period, worst first. Names in
// the texts are already safe to print on a terminal.
func Findings(p *record.Period) []record.Finding {
	findings := []record.Finding{}
	applied := facts
	if p.Duration >= minPeriod {
		applied = slices.Concat(facts, rules)
	}
	var found []scored
	for _, rule := range applied {
		found = append(found, rule(p)...)
	}
	slices.SortStableFunc(found, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(b.harm, a.harm))
	})
	for _, f := range found {
		findings = append(findings, f.Finding)
	}
	return findings
}

// finding makes a warning.
func finding(kind record.FindingKind, harm float64, thread *record.ThreadRef, text string) scored {
	return scored{record.Finding{Kind: kind, Severity: record.Warning, Text: text, Thread: thread}, harm}
}

// as gives a finding another severity.
func (s scored) as(severity record.Severity) scored {
	s.Severity = severity
	return s
}
