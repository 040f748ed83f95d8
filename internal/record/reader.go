package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line that a Reader accepts. A summary of 100,000
// threads with names of the greatest length fits.
const MaxLine = 128 << 20

// Reader reads a JSON Lines recording. It skips blank lines and types that it
// does not know, and accepts gzip, CRLF and a byte order mark.
type Reader struct {
	source    *unzipper
	lines     *bufio.Scanner
	line      int
	hasHeader bool
	damage    Damage
	profiles  profileDecoder
	searched  int  // bytes of the next line that are known to hold no newline
	unended   bool // the current line has none
}

// Damage counts the lines that were not whole records.
type Damage struct {
	Lines     int
	FirstLine int
	// FirstCause says what was wrong with FirstLine, and may quote it.
	FirstCause string
	// CutOff says that the last line was one of them and has no end, as when
	// the writer was killed or its disk filled.
	CutOff bool
	// BrokenGzip says that the recording is compressed, and could not be read to its end.
	BrokenGzip bool
}

// NewReader returns a Reader of r.
func NewReader(r io.Reader) *Reader {
	source := &unzipper{source: bufio.NewReader(r)}
	lines := bufio.NewScanner(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), MaxLine)
	reader := &Reader{source: source, lines: lines}
	lines.Split(reader.split)
	return reader
}

// split is bufio.ScanLines, except that it does not search a long line from its
// start again after every read.
func (r *Reader) split(data []byte, atEOF bool) (int, []byte, error) {
	r.unended = bytes.IndexByte(data[r.searched:], '\n') < 0
	if r.unended && !atEOF {
		r.searched = len(data)
		return 0, nil, nil
	}
	r.searched = 0
	return bufio.ScanLines(data, atEOF)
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
		rec, err := r.resolve(decode(line))
		header, isHeader := rec.(*Header)
		switch {
		case isHeader && header.Format > Format:
			return nil, fmt.Errorf("the recording has format %d and this jvmsight reads up to format %d: upgrade jvmsight", header.Format, Format)
		case !r.hasHeader && err != nil && r.unended && r.source.broken:
			continue
		case !r.hasHeader && (!isHeader || err != nil):
			return nil, notARecording(r.line, line, err)
		}
		r.hasHeader, r.damage.CutOff = true, err != nil && r.unended
		if err != nil {
			r.damage.Lines++
			if r.damage.Lines == 1 {
				r.damage.FirstLine, r.damage.FirstCause = r.line, cause(err)
			}
		} else if rec != nil {
			return rec, nil
		}
	}
	r.damage.BrokenGzip = r.source.broken
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of %d MiB", r.line+1, MaxLine>>20)
	case err != nil:
		return nil, err
	case !r.hasHeader && r.source.broken:
		return nil, errors.New("the gzip data is cut off or damaged before the first record")
	case !r.hasHeader:
		return nil, errors.New("the recording is empty")
	}
	return nil, io.EOF
}

// resolve takes the result of decode, and turns a profile's line into its record.
func (r *Reader) resolve(rec Record, err error) (Record, error) {
	switch rec := rec.(type) {
	case *Header:
		r.profiles = profileDecoder{}
	case *profileLine:
		if err == nil {
			return r.profiles.decode(rec)
		}
	}
	return rec, err
}

// notARecording explains a first line that is not a header.
func notARecording(number int, line []byte, err error) error {
	fix := "give a .jsonl file written by jvmsight record"
	switch {
	case bytes.HasPrefix(line, []byte("FLR\x00")):
		fix = "the file is JFR, which jfr print and JDK Mission Control read"
	case isPacked(line):
		fix = "the file is an archive, or is compressed with another program than gzip: unpack it first"
	case string(line) == "{":
		fix = "the file is indented JSON, which jq -c turns back into a record a line"
	case line[0] == '[':
		fix = "the file is a JSON array, which jq -c '.[]' turns back into a record a line"
	case err != nil:
		fix = cause(err) + "; " + fix
	}
	return fmt.Errorf("line %d is not a jvmsight header: %s", number, fix)
}

// isPacked recognises the start of an xz, zstd, bzip2, zip or tar file.
func isPacked(start []byte) bool {
	for _, magic := range []string{"\xfd7zXZ", "\x28\xb5\x2f\xfd", "BZh", "PK\x03\x04"} {
		if bytes.HasPrefix(start, []byte(magic)) {
			return true
		}
	}
	const tarMagicOffset = 257
	return len(start) > tarMagicOffset && bytes.HasPrefix(start[tarMagicOffset:], []byte("ustar"))
}

// cause words an error of decode without Go's type names.
func cause(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%s cannot be the %.40s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value+" given")
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Sprintf("the time %.40q is not RFC 3339", wrong.Value)
	}
	return fmt.Sprintf("%.100v", err)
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
	if constructors[head.Type] == nil {
		if err := json.Unmarshal(line, &head); err != nil || constructors[head.Type] == nil {
			return nil, err
		}
	}
	rec := constructors[head.Type]()
	if err := json.Unmarshal(line, rec); err != nil {
		return rec, err
	}
	if rec.Head().Type != head.Type {
		return nil, errors.New("two types in one record")
	}
	return rec, nil
}
