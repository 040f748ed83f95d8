package discover

import (
	"cmp"
	"net/url"
	"strings"

	"jvmsight/internal/javatext"
)

// serviceName returns the name that OpenTelemetry's agent would give the JVM's
// service, or else Spring's, or "". options are the JVM's own.
func serviceName(options []string, getenv func(string) string) string {
	// setting looks at a system property, of which the last counts, and then at its variable.
	setting := func(property string) (value string) {
		for _, option := range options {
			if given, ok := strings.CutPrefix(option, "-D"+property+"="); ok {
				value = given
			}
		}
		variable := strings.ToUpper(strings.ReplaceAll(property, ".", "_"))
		return cmp.Or(strings.TrimSpace(value), strings.TrimSpace(getenv(variable)))
	}
	name := cmp.Or(setting("otel.service.name"), serviceAttribute(setting("otel.resource.attributes")), setting("spring.application.name"))
	return javatext.Cut(strings.ToValidUTF8(name, "\uFFFD"), 255)
}

// serviceAttribute finds service.name in a comma list of KEY=VALUE, whose values are percent-encoded.
func serviceAttribute(list string) (name string) {
	for attribute := range strings.SplitSeq(list, ",") {
		if key, value, _ := strings.Cut(attribute, "="); strings.TrimSpace(key) == "service.name" {
			name = strings.TrimSpace(value)
		}
	}
	if decoded, err := url.PathUnescape(name); err == nil {
		return decoded
	}
	return name
}
