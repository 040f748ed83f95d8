package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line that a Reader accepts. A summary of 100,000
// threads with names of the greatest length fits.
const MaxLine = 128 << 20

// Reader reads a JSON Lines recording. It skips blank lines and types that it
// does not know, and accepts CRLF and a byte order mark.
type Reader struct {
	lines     *bufio.Scanner
	line      int
	hasHeader bool
	damage    Damage
}

// Damage counts the lines that were not whole records.
type Damage struct {
	Lines     int
	FirstLine int
	// CutOff says that the last line was one of them, as when the writer was
	// killed or its disk filled.
	CutOff bool
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	return &Reader{lines: lines}
}

// Next returns the next record, the first being a *Header, and io.EOF at the
// end. Damaged lines after the header are skipped and counted in Damage.
func (r *Reader) Next() (Record, error) {
	for r.lines.Scan() {
		r.line++
		line := bytes.TrimSpace(r.lines.Bytes())
		if len(line) == 0 {
			continue
		}
		rec, err := decode(line)
		header, isHeader := rec.(*Header)
		switch {
		case isHeader && header.Format > Format:
			return nil, fmt.Errorf("the recording has format %d and this jvmsight reads up to format %d: upgrade jvmsight", header.Format, Format)
		case !r.hasHeader && (!isHeader || err != nil):
			return nil, fmt.Errorf("line %d is not a jvmsight header: give a .jsonl file written by jvmsight record", r.line)
		}
		r.hasHeader, r.damage.CutOff = true, err != nil
		if err != nil {
			if r.damage.Lines++; r.damage.Lines == 1 {
				r.damage.FirstLine = r.line
			}
		} else if rec != nil {
			return rec, nil
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", r.line+1, MaxLine>>20)
	case err != nil:
		return nil, err
	case !r.hasHeader:
		return nil, errors.New("the recording is empty")
	}
	return nil, io.EOF
}

// Damage reports the lines skipped so far.
func (r *Reader) Damage() Damage { return r.damage }

// decode returns a nil Record for an unknown type.
func decode(line []byte) (Record, error) {
	var head struct {
		Type Type `json:"type"`
	}
	// Our own lines start with their type, which saves parsing them twice.
	if rest, ok := bytes.CutPrefix(line, []byte(`{"type":"`)); ok {
		name, _, _ := bytes.Cut(rest, []byte(`"`))
		head.Type = Type(name)
	}
	rec := blank(head.Type)
	if rec == nil {
		if err := json.Unmarshal(line, &head); err != nil {
			return nil, err
		}
		if rec = blank(head.Type); rec == nil {
			return nil, nil
		}
	}
	return rec, json.Unmarshal(line, rec)
}

func blank(t Type) Record {
	switch t {
	case TypeHeader:
		return &Header{}
	case TypeJVM:
		return &JVM{}
	case TypeSample:
		return &Sample{}
	case TypeSummary:
		return &Summary{}
	case TypePause:
		return &Pause{}
	case TypeGC:
		return &GC{}
	case TypeClassLoad, TypeClassUnload:
		return &Class{}
	case TypeThreadStart, TypeThreadExit:
		return &ThreadEvent{}
	case TypeCompile:
		return &Compile{}
	case TypeMemory:
		return &Memory{}
	case TypeExit:
		return &Exit{}
	}
	return nil
}
