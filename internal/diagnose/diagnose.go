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
	// Of the findings that share a cause, only the first is given.
	cause cause
}

// cause is a shortage or an event that several rules can see a sign of.
type cause string

const (
	heapCause      cause = "heap"
	metaspaceCause cause = "metaspace"
	codeCacheCause cause = "code cache"
	directCause    cause = "direct buffers"
	stopCause      cause = "stop"
)

var rules = []func(*record.Period) []scored{
	slowSafepoint, nonGCPauses, explicitGC, gcOverhead, allocationStall,

	diedInPause, safepointStorm,

	lockContention, exhaustedPools, pinnedThreads,

	throttled, cpuStarved, hotCPU, threadChurn,

	allocatingThreads, fullHeap, directMemory, memoryLimit, classGrowth,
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
	if p.Duration >= MinPeriod {
		applied = slices.Concat(facts, rules)
	}
	var found []scored
	for _, rule := range applied {
		found = append(found, rule(p)...)
	}
	slices.SortStableFunc(found, func(a, b scored) int {
		return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(b.harm, a.harm))
	})
	given := map[cause]bool{}
	for _, f := range found {
		if f.cause != "" && given[f.cause] {
			continue
		}
		given[f.cause] = true
		if p.Exit != nil {
			f.Text = forNextRun(f.Text)
		}
		findings = append(findings, f.Finding)
	}
	return findings
}

// finding makes a warning.
func finding(kind record.FindingKind, harm float64, thread *record.ThreadRef, text string) scored {
	return scored{Finding: record.Finding{Kind: kind, Severity: record.Warning, Text: text, Thread: thread}, harm: harm}
}

// as gives a finding another severity.
func (s scored) as(severity record.Severity) scored {
	s.Severity = severity
	return s
}

// of gives a finding its cause.
func (s scored) of(c cause) scored {
	s.cause = c
	return s
}

// duringStop leaves pauses that were long because the process was stopped to the finding on that.
func (s scored) duringStop(g record.PauseGroup, p *record.Period) scored {
	if p.Stopped != nil && mostlyBlocked(g) && adviceOn(g, "") == "" {
		return s.as(record.Note).of(stopCause)
	}
	return s
}

// starting reports whether the JVM was young at the end of the period.
func starting(p *record.Period) bool {
	return p.SinceStart.Uptime != nil && *p.SinceStart.Uptime < startingAge
}

// forNextRun rewords the commands in a text for a JVM that has ended, which each would refuse.
func forNextRun(text string) string { return strings.ReplaceAll(text, anyPID, " on its next run") }
