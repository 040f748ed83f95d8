package jfr

import (
	"encoding/binary"
	"math"
	"time"

	"jvmsight/internal/units"
)

// unknownTime stands for a length or point of time that is not known. The JDK's tools
// cannot print one that is null, and Mission Control sums their "N/A" as -292 years.
const unknownTime = -1

// The first byte of a string says how it is stored.
const (
	stringNull = 0
	stringUTF8 = 3
)

// id is a key in a constant pool.
type id uint64

// null is in no pool, so a reference to it reads as null.
const null id = 0

// buffer is encoded values. Its methods append one, as append does.
type buffer []byte

// varint is LEB128, except that a ninth byte has eight bits and is the last.
func (b buffer) varint(v uint64) buffer {
	for n := 0; n < 8 && v >= 0x80; n++ {
		b = append(b, byte(v)|0x80)
		v >>= 7
	}
	return append(b, byte(v))
}

func (b buffer) long(v int64) buffer { return b.varint(uint64(v)) }
func (b buffer) int(v int32) buffer  { return b.varint(uint64(uint32(v))) }
func (b buffer) count(n int) buffer  { return b.varint(uint64(n)) }
func (b buffer) ref(v id) buffer     { return b.varint(uint64(v)) }

// time is in ticks, which in every chunk are nanoseconds since 1970.
func (b buffer) time(t time.Time) buffer     { return b.long(t.UnixNano()) }
func (b buffer) span(d time.Duration) buffer { return b.long(int64(d)) }

func (b buffer) float(v float64) buffer {
	return binary.BigEndian.AppendUint32(b, math.Float32bits(float32(v)))
}

func (b buffer) bool(v bool) buffer {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// text is null for "". It is escaped because jfr prints strings as they are.
func (b buffer) text(s string) buffer {
	if s == "" {
		return append(b, stringNull)
	}
	s = units.Text(s)
	return append(append(b, stringUTF8).count(len(s)), s...)
}

// sized appends an event: its size, which counts itself, and then body.
func (b buffer) sized(body buffer) buffer {
	width := 1
	for len(body)+width >= 1<<(7*width) {
		width++
	}
	return append(b.count(len(body)+width), body...)
}

func (b buffer) optionalSpan(d *time.Duration) buffer {
	if d == nil {
		return b.span(unknownTime)
	}
	return b.span(*d)
}
