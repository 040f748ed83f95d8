package units

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0), "0"},
		{Duration(840 * time.Microsecond), "840 µs"},
		{Duration(999600 * time.Nanosecond), "1.00 ms"},
		{Duration(9996 * time.Microsecond), "10.0 ms"},
		{Duration(2410 * time.Millisecond), "2.41 s"},
		{Duration(90 * time.Minute), "90.0 min"},
		{Duration(48 * time.Hour), "48.0 h"},
		{Bytes(999), "999 B"},
		{Bytes(1000), "0.98 KiB"},
		{Bytes(1<<20 - 1), "1.00 MiB"},
		{Bytes(3 << 29), "1.50 GiB"},
		{Bytes(math.MaxInt64), "8.00 EiB"},
		{Rate(240<<20, 2*time.Second), "120 MiB/s"},
		{Rate(1, 0), "-"},
		{Percent(0), "0%"},
		{Percent(0.004), "0.4%"},
		{Percent(0.0996), "10%"},
		{Percent(Share(5, 0)), "0%"},
		{Cores(0.2), "0.2"},
		{Cores(16), "16"},
		{Count(1234567), "1,234,567"},
		{Count(-123456), "-123,456"},
		{Plural(1, "pause"), "1 pause"},
		{Plural(1200, "class"), "1,200 classes"},
		{Maybe(nil, Bytes), "-"},
		{Maybe(new(int64(0)), Bytes), "0 B"},
		{Text("结账-Ü 🙂"), "结账-Ü 🙂"},
		{Text("a\x1b[2J\n\u009b\u202e\xff"), `a\x1b[2J\n\u009b\u202e\xff`},
		{Thread(record.ThreadRef{TID: 7}), "thread 7"},
		{Thread(record.ThreadRef{Name: "checkout-servic", NameCut: true}), "checkout-servic…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestDurationIsWithinHalfAPercent(t *testing.T) {
	scale := map[string]float64{"µs": 1e3, "ms": 1e6, "s": 1e9, "min": 60e9, "h": 3600e9}
	rapid.Check(t, func(t *rapid.T) {
		d := rapid.Int64Min(1000).Draw(t, "ns")
		number, unit, _ := strings.Cut(Duration(time.Duration(d)), " ")
		if v, _ := strconv.ParseFloat(number, 64); math.Abs(v*scale[unit]/float64(d)-1) > 0.00501 {
			t.Fatalf("%s %s", number, unit)
		}
	})
}

func TestTextIsSafeAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Text(rapid.String().Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Text(got) != got {
			t.Fatalf("%q", got)
		}
	})
}
