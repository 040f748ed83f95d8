package history

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// index is what a list of incidents needs of a file, so that listing decompresses nothing.
type index struct {
	JVM      *record.JVM        `json:"jvm"`
	From     time.Time          `json:"from"`
	To       time.Time          `json:"to"`
	Episodes aggregate.Episodes `json:"episodes,omitempty"`
	Exit     *record.Exit       `json:"exit,omitempty"`
}

func (x *index) add(r record.Record) {
	switch r := r.(type) {
	case *record.Header:
		return
	case *record.JVM:
		x.JVM = r
	case *record.FindingChange:
		x.Episodes.Add(r.Episode)
	case *record.Exit:
		x.Exit = r
	}
	at := r.Head().Time
	if x.From.IsZero() {
		x.From = at
	}
	// A long interval begins before the file that has its sample.
	if sample, ok := r.(*record.Sample); ok && at.Add(-sample.Duration).Before(x.From) {
		x.From = at.Add(-sample.Duration)
	}
	if at.After(x.To) {
		x.To = at
	}
}

// A file is a whole gzip file after every write, since each write ends in a tail that the
// next one overwrites. By RFC 1951 and 1952, the tail is:
//
//	lastBlock, CRC-32, size            the end of the member that has the records
//	indexHeader, XLEN, "JS", LEN       a second member, with an extra field
//	the index as JSON, the tail's length
//	emptyMember                        which has no data, so that zcat prints none
const (
	lastBlock   = "\x03\x00"
	indexHeader = "\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff"
	emptyMember = lastBlock + "\x00\x00\x00\x00\x00\x00\x00\x00"

	headerOffset = len(lastBlock) + 8
	indexOffset  = headerOffset + len(indexHeader) + 6
	afterIndex   = 2 + len(emptyMember)
	maxIndex     = math.MaxUint16 - indexOffset - afterIndex
)

// makeTail returns a tail of at least the given length, so that a file never has to shrink.
func makeTail(crc, size uint32, x *index, least int) []byte {
	text, err := json.Marshal(x)
	if err != nil || len(text) > maxIndex {
		text = nil // A reader then goes through the records.
	}
	text = append(text, bytes.Repeat([]byte(" "), max(0, least-indexOffset-len(text)-afterIndex))...)
	le := binary.LittleEndian
	tail := le.AppendUint32(le.AppendUint32([]byte(lastBlock), crc), size)
	tail = le.AppendUint16(append(tail, indexHeader...), uint16(4+len(text)+2))
	tail = le.AppendUint16(append(tail, "JS"...), uint16(len(text)+2))
	tail = le.AppendUint16(append(tail, text...), uint16(indexOffset+len(text)+afterIndex))
	return append(tail, emptyMember...)
}

// readTail returns nil if the file does not end in a tail.
func readTail(r io.ReaderAt, size int64) []byte {
	end := make([]byte, afterIndex)
	if _, err := r.ReadAt(end, size-int64(afterIndex)); err != nil || string(end[2:]) != emptyMember {
		return nil
	}
	tail := make([]byte, binary.LittleEndian.Uint16(end))
	if len(tail) < indexOffset+afterIndex {
		return nil
	}
	if _, err := r.ReadAt(tail, size-int64(len(tail))); err != nil || !bytes.HasPrefix(tail[headerOffset:], []byte(indexHeader)) {
		return nil
	}
	return tail
}

// indexOf returns nil if a tail, which may be nil, holds no index.
func indexOf(tail []byte) *index {
	var x index
	if tail == nil || json.Unmarshal(tail[indexOffset:len(tail)-afterIndex], &x) != nil || x.JVM == nil {
		return nil
	}
	return &x
}
