package jfr

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"jvmsight/internal/record"
)

// This file holds what JDK Mission Control asks of a file beyond what the JDK's reader does.
// Each rule names the class of org.openjdk.jmc.flightrecorder that it comes from.

// checkMissionControlRules is applied to every file that a test parses.
func checkMissionControlRules(t failer, chunks []parsedChunk) {
	t.Helper()
	for i, c := range chunks {
		// FlightRecordingLoader skips a chunk whose start it has seen.
		if i > 0 && c.start <= chunks[i-1].start {
			t.Fatalf("chunk %d starts no later than the one before", i)
		}
		for _, event := range c.events {
			checkMissionControlValues(t, event)
		}
	}
}

func checkMissionControlValues(t failer, o object) {
	// StructTypes.JfrJavaClass parses such a name as a descriptor.
	if name, _ := o["name"].(string); o["@type"] == "java.lang.Class" && strings.HasPrefix(name, "[") {
		t.Fatalf("the class %q looks like an array", name)
	}
	for name, v := range o {
		switch v := v.(type) {
		case int64:
			// ValueReaders.QuantityReader takes the JDK's "N/A" for a number.
			if v == math.MinInt64 || v == math.MinInt32 {
				t.Fatalf("%s.%s is %d", o["@type"], name, v)
			}
		case object:
			checkMissionControlValues(t, v)
		case []object:
			for _, element := range v {
				checkMissionControlValues(t, element)
			}
		}
	}
}

// TypeManager refuses the whole file for a field that breaks either rule.
func TestMissionControlAcceptsEveryField(t *testing.T) {
	types := convert(t)[0].types
	nameOf := func(n node) string { return types[n.attributes["class"]].attributes["name"] }
	numbers := []string{"byte", "short", "int", "long", "float", "double"}
	units := []string{"jdk.jfr.Timestamp", "jdk.jfr.Timespan", "jdk.jfr.DataAmount", "jdk.jfr.Percentage", "jdk.jfr.MemoryAddress"}
	for _, class := range types {
		for _, f := range class.children["field"] {
			name := class.attributes["name"] + "." + f.attributes["name"]
			isNumber := slices.Contains(numbers, nameOf(f))
			if isNumber && f.attributes["constantPool"] != "" {
				t.Errorf("%s is a number in a constant pool", name)
			}
			hasUnit := slices.ContainsFunc(f.children["annotation"], func(a node) bool { return slices.Contains(units, nameOf(a)) })
			if hasUnit && !isNumber {
				t.Errorf("%s has a unit and is no number", name)
			}
		}
	}
}

// SpecificReaders.StackFrame2Reader reads a frame's fields by their places.
func TestMissionControlFindsAFramesFields(t *testing.T) {
	var fields []string
	for _, f := range convert(t)[0].types[stackFrameType.String()].children["field"] {
		fields = append(fields, f.attributes["name"])
	}
	if want := []string{"method", "lineNumber", "bytecodeIndex", "type"}; !slices.Equal(fields, want) {
		t.Errorf("the fields are %v, want %v", fields, want)
	}
}

func TestMissionControlSeesChunksWhoseEventsAreNoNewer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, f := begin(t)
		for range 3 {
			write(t, w, &record.Class{Meta: meta(record.TypeClassLoad, 0), Name: "[odd"})
			time.Sleep(maxChunkAge)
			synctest.Wait()
		}
		starts := map[int64]bool{}
		for _, c := range finish(t, w, f) {
			starts[c.start] = true
		}
		if len(starts) != 4 {
			t.Errorf("4 chunks have the starts %v", starts)
		}
	})
}
