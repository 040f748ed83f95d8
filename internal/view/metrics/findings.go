package metrics

import (
	"jvmsight/internal/record"
)

var finding = family{otlp: "jvmsight.finding", prometheus: "jvmsight_finding", kind: gauge,
	labels: []string{"kind", "severity"}, help: "1 while an episode of this finding lasts."}

// addFinding keeps a death, which is over at once, for the JVM's last scrape.
func (j *jvm) addFinding(r *record.FindingChange) {
	if r.Over() && r.Kind != record.Died {
		delete(j.findings, r.Kind)
		return
	}
	if j.findings == nil {
		j.findings = map[record.FindingKind]record.Severity{}
	}
	j.findings[r.Kind] = r.Severity
}

func (j *jvm) appendFindings(list []series) []series {
	for kind, severity := range j.findings {
		list = append(list, series{key: key{&finding, labels{label(string(kind)), label(string(severity))}}, value: 1})
	}
	return list
}
