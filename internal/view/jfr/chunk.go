package jfr

import (
	"encoding/binary"
	"slices"
	"time"
)

const (
	chunkHeaderSize = 68
	chunkMagic      = "FLR\x00" + "\x00\x02\x00\x01" // and format version 2.1
	chunkFinished   = "\x00\x00\x00\x01"             // state 0; flag: integers are varints
)

// chunk is the part of a recording that is not yet in its file.
type chunk struct {
	start, end time.Time
	events     buffer
	constants  constants
	scratch    buffer
}

// instantEvent starts an event that has no duration. Append its fields and add it.
func (c *chunk) instantEvent(t typeID, at time.Time) buffer {
	c.end = later(c.end, at)
	return c.scratch[:0].varint(uint64(t)).time(at)
}

// durationEvent is instantEvent for an event that has a duration.
func (c *chunk) durationEvent(t typeID, p period) buffer {
	c.end = later(c.end, p.end)
	return c.instantEvent(t, p.start).span(p.duration())
}

func (c *chunk) add(event buffer) {
	c.events = c.events.sized(event)
	c.scratch = event
}

func (c *chunk) size() int { return len(c.events) + c.constants.size }

// encode returns the chunk as it is stored: header, events, constant pools and
// metadata. The next chunk starts where this one ends.
func (c *chunk) encode(metadata buffer) []byte {
	// Mission Control skips a chunk whose start it has seen before.
	c.end = later(c.end, c.start.Add(time.Nanosecond))

	const noDuration, noEarlierCheckpoint, noFlags = 0, 0, 0
	body := buffer{}.varint(uint64(checkpointEvent)).time(c.end).span(noDuration).long(noEarlierCheckpoint)
	checkpoint := buffer{}.sized(c.constants.appendTo(append(body, noFlags)))

	checkpointAt := int64(chunkHeaderSize + len(c.events))
	metadataAt := checkpointAt + int64(len(checkpoint))
	header := buffer(chunkMagic)
	for _, v := range []int64{
		metadataAt + int64(len(metadata)), checkpointAt, metadataAt,
		c.start.UnixNano(), c.end.UnixNano() - c.start.UnixNano(),
		c.start.UnixNano(), int64(time.Second), // ticks at the start, and per second
	} {
		header = binary.BigEndian.AppendUint64(header, uint64(v))
	}
	encoded := slices.Concat(header, buffer(chunkFinished), c.events, checkpoint, metadata)
	*c = chunk{start: c.end, end: c.end}
	return encoded
}

// period is when something happened.
type period struct{ start, end time.Time }

func ending(end time.Time, d time.Duration) period { return period{end.Add(-d), end} }

func (p period) duration() time.Duration { return p.end.Sub(p.start) }
