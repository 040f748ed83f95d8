package probes

import (
	"testing"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

type stamper struct{ runtimes.Output }

func (stamper) Meta(t record.Type, _ time.Duration) record.Meta { return record.Meta{Type: t} }

func TestPlaceholdersAreNoCause(t *testing.T) {
	c := &collections{Set: &Set{out: stamper{}}}
	for text, want := range map[string]string{"No GC": "", "unknown GCCause": "", "Unknown GCCause": "", "System.gc()": "System.gc()"} {
		if got := c.newGC(0, "Copy", 1, text).Cause; got != want {
			t.Errorf("%q gives the cause %q, want %q", text, got, want)
		}
	}
}
