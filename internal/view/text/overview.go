package text

import (
	"fmt"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// maxOverview bounds the JVMs with findings that an overview remembers.
const maxOverview = 1000

// overview puts the worst finding of each JVM on the last screen, which the
// summaries of several cannot share.
type overview struct {
	jvms, withFindings int64
	worst              []paragraph
}

func (o *overview) add(jvm *record.JVM, s *record.Summary) {
	o.jvms++
	findings := s.Findings
	if len(findings) == 0 {
		findings = pastFindings(s)
	}
	if len(findings) == 0 {
		return
	}
	o.withFindings++
	if len(o.worst) == maxOverview {
		o.worst = o.worst[1:]
	}
	text := fmt.Sprintf("%s (pid %d): %s", orUnknown(jvm.Name), s.PID, units.Text(findings[0].Text))
	if rest := findings[1:]; len(rest) > 0 {
		text += " Also: " + kinds(rest) + "."
	}
	o.worst = append(o.worst, paragraph{"- ", text})
}

func (o *overview) lines(options Options) []string {
	if o.withFindings == 0 {
		return []string{"No findings in " + units.Plural(o.jvms, "JVM") + "."}
	}
	// The latest are kept: those still running at the end come last.
	shown := o.worst
	if !options.Full {
		shown = shown[max(0, len(shown)-screenRows):]
		for len(shown) > 1 && rowsOf(shown) >= screenRows {
			shown = shown[1:]
		}
	}
	title := fmt.Sprintf("Findings in %s of %s", units.Count(o.withFindings), units.Plural(o.jvms, "JVM"))
	if above := o.withFindings - int64(len(shown)); above > 0 {
		title += fmt.Sprintf(" (%s only in the summaries above)", units.Count(above))
	}
	return append([]string{title + ":"}, render(shown, options.Width)...)
}
