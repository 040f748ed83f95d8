package compat

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

func TestRecordingsGiveTheSameFigures(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		recording := r.text(t, "recording.jsonl")
		whole := report(t, recording, "--json")
		checkFigures(t, r.text(t, "report.jsonl"), whole.Stdout)
		if whole.Stderr != "" {
			t.Errorf("report complains: %s", whole.Stderr)
		}

		// Without its summary, every figure is worked out from samples and events.
		unfinished := regexp.MustCompile(`(?m)^\{"type":"summary".*\n`).ReplaceAllString(recording, "")
		checkFigures(t, r.text(t, "report.jsonl"), report(t, unfinished, "--json").Stdout)

		for _, args := range [][]string{{"--full"}, {"--html", "-"}} {
			if result := report(t, recording, args...); !strings.Contains(result.Stdout, "checkout-1") || result.Stderr != "" {
				t.Errorf("report %q does not name the busiest thread, or complains: %s", args, result.Stderr)
			}
		}
	})
}

func report(t *testing.T, recording string, args ...string) harness.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "recording.jsonl")
	harness.Must(t, os.WriteFile(path, []byte(recording), 0o644))
	result := harness.Run(t, append([]string{"report", path}, args...)...)
	if result.Code != 0 {
		t.Fatalf("report %q: %+v", args, result)
	}
	return result
}

// checkFigures leaves the findings out: a later release may judge better.
func checkFigures(t *testing.T, want, got string) {
	t.Helper()
	released := decode(t, want)
	for _, fields := range released {
		delete(fields.(map[string]any), "findings")
	}
	checkSubset(t, "record", released, decode(t, got))
}

// A field that was renamed or removed is dropped on the way through the Go types.
func TestRecordsKeepEveryField(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, name := range []string{"every-field.jsonl", "recording.jsonl"} {
			var rewritten strings.Builder
			w := record.NewWriter(&rewritten)
			for _, rec := range harness.Parse(t, r.text(t, name)) {
				harness.Must(t, w.Write(rec))
			}
			harness.Must(t, w.Flush())
			checkSubset(t, name, decode(t, r.text(t, name)), decode(t, rewritten.String()))
		}
	})
}

// decode reads JSON Lines without the types of package record, and keeps every
// digit of a number.
func decode(t *testing.T, text string) (values []any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for decoder.More() {
		var value any
		harness.Must(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

// checkSubset requires two JSON values to be equal, but for fields that only got has.
func checkSubset(t *testing.T, path string, want, got any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, field := range want {
			checkSubset(t, path+"."+name, field, fields[name])
		}
	case []any:
		elements, _ := got.([]any)
		if len(elements) != len(want) {
			t.Errorf("%s has %d elements, and had %d", path, len(elements), len(want))
			return
		}
		for i := range want {
			checkSubset(t, fmt.Sprintf("%s[%d]", path, i), want[i], elements[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, and was %v", path, got, want)
		}
	}
}
