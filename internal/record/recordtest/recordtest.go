// Package recordtest generates records with arbitrary contents, for the tests of
// whatever reads a recording.
package recordtest

import (
	"bytes"
	"flag"
	"math"
	"os"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

// Main runs a package's tests with a fixed seed for its property tests, unless
// -rapid.seed gives another.
func Main(m *testing.M) {
	Seed()
	os.Exit(m.Run())
}

// Seed fixes that seed, for a package with a TestMain of its own.
func Seed() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Stream generates a header and then records of a few pids, in any order. Their
// fields hold anything that JSON can carry, extremes and escape sequences included.
func Stream() *rapid.Generator[[]record.Record] {
	return rapid.Custom(func(t *rapid.T) []record.Record {
		header := &record.Header{Meta: record.Meta{Type: record.TypeHeader}, Format: record.Format}
		return append([]record.Record{header}, rapid.SliceOfN(rapid.Custom(anyRecord), 0, 12).Draw(t, "records")...)
	})
}

// Encode returns records as JSON Lines.
func Encode(t rapid.TB, records []record.Record) []byte {
	t.Helper()
	var buf bytes.Buffer
	w := record.NewWriter(&buf)
	for _, r := range records {
		if err := w.Write(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

func anyRecord(t *rapid.T) record.Record {
	kinds := []struct {
		name  record.Type
		blank record.Record
	}{
		{record.TypeSample, &record.Sample{}}, {record.TypePause, &record.Pause{}}, {record.TypeJVM, &record.JVM{}},
		{record.TypeSummary, &record.Summary{}}, {record.TypeGC, &record.GC{}}, {record.TypeExit, &record.Exit{}},
		{record.TypeClassLoad, &record.Class{}}, {record.TypeThreadExit, &record.ThreadEvent{}},
		{record.TypeCompile, &record.Compile{}}, {record.TypeMemory, &record.Memory{}}, {record.TypeStall, &record.Stall{}},
		{record.TypeThreadDump, &record.ThreadDump{}}, {record.TypeFinding, &record.FindingChange{}},
	}
	kind := kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "type")]
	v := reflect.ValueOf(kind.blank).Elem()
	fill(t, v, 0)
	meta := kind.blank.Head()
	meta.Type, meta.PID = kind.name, rapid.IntRange(0, 2).Draw(t, "pid")
	v.FieldByName("Meta").Set(reflect.ValueOf(meta))
	return kind.blank
}

var (
	integers = rapid.OneOf(rapid.SampledFrom([]int64{0, 1, -1, 1e9, 5e9, math.MaxInt64, math.MinInt64}), rapid.Int64())
	floats   = rapid.SampledFrom([]float64{0, 0.5, 1, -1, math.MaxFloat64, math.SmallestNonzeroFloat64})
	texts    = rapid.OneOf(rapid.SampledFrom([]string{
		"", "application", "gc", "heap", "pauses", "cycle", "System.gc()", "ThreadDump",
		"\x1b[2J\r\n\u009b\u202e", "</script><b>", "结账 🙂",
	}), rapid.String())
)

func fill(t *rapid.T, v reflect.Value, depth int) {
	const maxDepth = 8 // memory categories nest
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(0, integers.Draw(t, "time")).UTC()))
	case v.CanInt():
		v.SetInt(integers.Draw(t, "int"))
	case v.CanUint():
		v.SetUint(uint64(integers.Draw(t, "uint")))
	case v.CanFloat():
		v.SetFloat(floats.Draw(t, "float"))
	case kind == reflect.String:
		v.SetString(texts.Draw(t, "text"))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), depth+1)
		}
	case depth > maxDepth || rapid.IntRange(0, 3).Draw(t, "present") == 0:
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), depth)
	case kind == reflect.Slice:
		for i := range rapid.IntRange(1, 3).Draw(t, "length") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			element := v.Index(i)
			if element.Kind() == reflect.Pointer { // No list has a nil.
				element.Set(reflect.New(element.Type().Elem()))
			}
			fill(t, reflect.Indirect(element), depth+1)
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, depth)
		fill(t, value, depth)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	}
}
