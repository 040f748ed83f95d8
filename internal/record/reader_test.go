package record_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

const (
	header = `{"type":"header","format":1,"version":"v","host":"h","kernel":"k","cpus":2}` + "\n"
	pause  = `{"type":"pause","time":"2026-01-02T03:04:05.000000006Z","pid":7,"id":1,"duration_ns":5,"gc":false}` + "\n"
)

func readAll(text string) (records []record.Record, damage record.Damage, err error) {
	r := record.NewReader(strings.NewReader(text))
	for {
		rec, err := r.Next()
		if errors.Is(err, io.EOF) {
			return records, r.Damage(), nil
		}
		if err != nil {
			return records, r.Damage(), err
		}
		records = append(records, rec)
	}
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := recordtest.Stream().Draw(t, "stream")
		got, damage, err := readAll(string(recordtest.Encode(t, want)))
		if diff := cmp.Diff(want, got); diff != "" || damage.Lines > 0 || err != nil {
			t.Fatalf("%v, %+v\n%s", err, damage, diff)
		}
	})
}

func TestCutAnywhereKeepsTheWholeLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := recordtest.Encode(t, recordtest.Stream().Draw(t, "stream"))
		cut := rapid.IntRange(bytes.IndexByte(data, '\n'), len(data)-1).Draw(t, "cut")
		whole := bytes.Count(data[:cut+1], []byte("\n"))
		midLine := data[cut] != '\n' && data[cut-1] != '\n'
		got, damage, err := readAll(string(data[:cut]))
		if err != nil || len(got) != whole || damage.CutOff != midLine {
			t.Fatalf("%d records, %+v, %v; want %d, cut off %v", len(got), damage, err, whole, midLine)
		}
	})
}

func TestOtherWaysOfSavingReadAlike(t *testing.T) {
	const clean = header + pause
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"blank lines":      "\n" + header + " \n\n" + pause + "\n",
		"no final newline": strings.TrimSpace(clean),
		"spaces":           strings.ReplaceAll(clean, `":`, `": `),
		"unknown field":    strings.ReplaceAll(clean, "{", `{"later":[1],`),
		"unknown type":     header + `{"type":"later","pid":"x"}` + "\n" + pause,
	} {
		got, damage, err := readAll(text)
		if again := string(recordtest.Encode(t, got)); again != clean || damage.Lines > 0 || err != nil {
			t.Errorf("%s: %v, %+v\n%s", name, err, damage, again)
		}
	}
}

func TestDamagedLinesAreCounted(t *testing.T) {
	got, damage, err := readAll(header + pause + `{"type":"pause","id":"x"}` + "\noops\n" + `{"type":"pause","type":"exit"}` + "\n" + pause)
	if want := (record.Damage{Lines: 3, FirstLine: 3, FirstCause: "id cannot be the string given"}); len(got) != 3 || damage != want || err != nil {
		t.Errorf("%d records, %+v, %v", len(got), damage, err)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "empty",
		pause:                                 "line 1 is not a jvmsight header",
		header[:30]:                           "line 1 is not a jvmsight header",
		"\x1f\x8b\x08\x00":                    "gzip data is cut off",
		"[" + header:                          "JSON array",
		"FLR\x00\x00\x02":                     "JFR",
		"\xfd7zXZ\x00":                        "unpack it",
		"\x28\xb5\x2f\xfd":                    "unpack it",
		"BZh91AY":                             "unpack it",
		"PK\x03\x04":                          "unpack it",
		"{\n  \"type\"":                       "jq -c",
		strings.Repeat("\x00", 257) + "ustar": "unpack it",
		`{"type":"header","format":2,"cpus":"many"}`: "format 2",
		header + `{"type":"header","format":3}`:      "format 3",
	} {
		if _, _, err := readAll(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEndlessLineIsRefused(t *testing.T) {
	if _, err := record.NewReader(endless{}).Next(); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Error(err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { clear(p); return len(p), nil }

// Whatever is read can be written, and then reads the same.
func FuzzReader(f *testing.F) {
	f.Add(header + pause)
	f.Add("\ufeff" + header + `{"type":"sample","threads":[{"tid":1}],"pauses":{"max_ns":null}}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, _, _ := readAll(text)
		var buf bytes.Buffer
		w := record.NewWriter(&buf)
		for _, r := range first {
			if err := w.Write(r); err != nil {
				return // Go parses some time zones that it will not write
			}
		}
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		if second, damage, _ := readAll(buf.String()); len(second) != len(first) || damage.Lines > 0 {
			t.Errorf("%d records became %d, %+v", len(first), len(second), damage)
		}
	})
}
