package profile

import (
	"io"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// Format is a way to write a profile. It decides how much of each sample is kept.
type Format struct {
	endings []string
	// reduce drops what the format does not show, so that more stacks merge.
	reduce func(f record.Frame, leaf bool) record.Frame
	// needsThreads keeps threads apart whatever the options say.
	needsThreads bool
	write        func(*Profile, io.Writer) error
}

// The formats.
var (
	Text      = Format{reduce: lineOfLeaf, write: (*Profile).writeText}
	HTML      = Format{endings: []string{".html"}, reduce: lineOfLeaf, needsThreads: true, write: (*Profile).writeHTML}
	Pprof     = Format{endings: []string{".pprof", ".pb.gz"}, reduce: withoutKind, write: (*Profile).writePprof}
	Collapsed = Format{endings: []string{".collapsed"}, reduce: nameOnly, write: (*Profile).writeCollapsed}
)

// FormatOf returns the format that the ending of a file's name asks for.
func FormatOf(path string) (Format, bool) {
	for _, f := range []Format{HTML, Pprof, Collapsed} {
		if slices.ContainsFunc(f.endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(path), ending) }) {
			return f, true
		}
	}
	return Format{}, false
}

func nameOnly(f record.Frame, _ bool) record.Frame { return record.Frame{Method: f.Method} }

func withoutKind(f record.Frame, _ bool) record.Frame {
	f.Kind = ""
	return f
}

func lineOfLeaf(f record.Frame, leaf bool) record.Frame {
	f.Descriptor = ""
	if !leaf {
		f.Line = 0
	}
	return f
}
