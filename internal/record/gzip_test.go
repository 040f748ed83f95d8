package record_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

func TestGzipGivesWhatIsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		var ends []int // of each member, which holds one record
		for pid := range rapid.IntRange(1, 5).Draw(t, "members") {
			member, line := gzip.NewWriter(&file), fmt.Sprintf(`{"type":"exit","pid":%d}`, pid)
			if pid == 0 {
				line = `{"type":"header","format":1}`
			}
			fmt.Fprintln(member, line)
			if err := member.Close(); err != nil {
				t.Fatal(err)
			}
			ends = append(ends, file.Len())
		}
		whole := rapid.IntRange(1, len(ends)).Draw(t, "whole members")
		cut := min(file.Len(), ends[whole-1]+rapid.IntRange(0, 20).Draw(t, "bytes of the next"))
		reader := record.NewReader(bytes.NewReader(file.Bytes()[:cut]))
		for pid := range whole {
			if r, err := reader.Next(); err != nil || r.Head().PID != pid {
				t.Fatalf("record %d: %+v, %v", pid, r, err)
			}
		}
		if r, err := reader.Next(); !errors.Is(err, io.EOF) || reader.Damage().BrokenGzip != (cut != ends[whole-1]) {
			t.Fatalf("at the end: %+v, %v, %+v", r, err, reader.Damage())
		}
	})
}
