package jfr

import (
	"encoding/binary"
	"math"
	"strconv"
)

// This file reads recordings by their own metadata, more strictly than the JDK
// does. The tests in internal/e2e have the JDK read them.

type failer interface {
	Fatalf(string, ...any)
	Helper()
}

// object is an event or a constant: int64, float64, bool, string, nil, object or []object
// by field name, and also its "@type" and a constant's "@id".
type object map[string]any

func (o object) at(path ...string) any {
	var v any = o
	for _, name := range path {
		inner, _ := v.(object)
		v = inner[name]
	}
	return v
}

type parsedChunk struct {
	start, duration int64
	size            int
	types           map[string]node // by id
	events          []object
}

type cursor struct{ rest []byte }

func (c *cursor) take(n uint64) []byte {
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) varint() (v uint64) {
	for shift := 0; shift < 56; shift += 7 {
		b := c.take(1)[0]
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
	return v | uint64(c.take(1)[0])<<56
}

func (c *cursor) text() any {
	encoding := c.take(1)[0]
	if encoding == 0 {
		return nil
	}
	return string(c.take(c.varint()))
}

// event returns the next event's type and a cursor over its fields.
func (c *cursor) event() (string, *cursor) {
	peek := *c
	body := &cursor{c.take(peek.varint())}
	body.varint()
	return strconv.FormatUint(body.varint(), 10), body
}

func (c *cursor) skipVarints(n int) {
	for range n {
		c.varint()
	}
}

type node struct {
	attributes map[string]string
	children   map[string][]node
}

func (c *cursor) node(strings []string) (string, node) {
	name, n := strings[c.varint()], node{map[string]string{}, map[string][]node{}}
	for range c.varint() {
		key := strings[c.varint()]
		n.attributes[key] = strings[c.varint()]
	}
	for range c.varint() {
		kind, child := c.node(strings)
		n.children[kind] = append(n.children[kind], child)
	}
	return name, n
}

type reference struct {
	of  string
	key uint64
}

type chunkParser struct {
	t         failer
	types     map[string]node
	constants map[reference]object
	used      map[reference]bool
}

func (p *chunkParser) value(c *cursor, of string) any {
	name := p.types[of].attributes["name"]
	switch name {
	case "long":
		return int64(c.varint())
	case "int", "short":
		return int64(int32(c.varint()))
	case "boolean":
		return c.take(1)[0] != 0
	case "float":
		return float64(math.Float32frombits(binary.BigEndian.Uint32(c.take(4))))
	case "java.lang.String":
		return c.text()
	}
	o := object{"@type": name}
	for _, f := range p.types[of].children["field"] {
		switch a := f.attributes; {
		case a["constantPool"] != "":
			o[a["name"]] = reference{a["class"], c.varint()}
		case a["dimension"] != "":
			list := make([]object, c.varint())
			for i := range list {
				list[i] = p.value(c, a["class"]).(object)
			}
			o[a["name"]] = list
		default:
			o[a["name"]] = p.value(c, a["class"])
		}
	}
	return o
}

func (p *chunkParser) resolve(o object) object {
	for name, v := range o {
		switch v := v.(type) {
		case reference:
			o[name] = p.constant(v)
		case object:
			if v["@id"] == nil {
				p.resolve(v)
			}
		case []object:
			for _, element := range v {
				p.resolve(element)
			}
		}
	}
	return o
}

func (p *chunkParser) constant(ref reference) any {
	if ref.key == 0 {
		return nil
	}
	of := p.types[ref.of]
	if p.constants[ref] == nil {
		p.t.Fatalf("a %s is not in its chunk", of.attributes["name"])
	}
	p.used[ref] = true
	if of.attributes["simpleType"] != "" {
		return p.constants[ref][of.children["field"][0].attributes["name"]]
	}
	return p.resolve(p.constants[ref])
}

func (p *chunkParser) readMetadata(raw []byte) {
	_, c := (&cursor{raw}).event()
	c.skipVarints(3)
	strings := make([]string, c.varint())
	for i := range strings {
		strings[i], _ = c.text().(string)
	}
	_, root := c.node(strings)
	for _, class := range root.children["metadata"][0].children["class"] {
		p.types[class.attributes["id"]] = class
	}
}

func (p *chunkParser) readConstants(raw []byte) {
	_, c := (&cursor{raw}).event()
	c.skipVarints(4)
	for range c.varint() {
		of := strconv.FormatUint(c.varint(), 10)
		for range c.varint() {
			key := c.varint()
			o := p.value(c, of).(object)
			o["@id"], p.constants[reference{of, key}] = key, o
		}
	}
}

// parse requires each chunk to hold exactly the constants that it uses.
func parse(t failer, raw []byte) (chunks []parsedChunk) {
	t.Helper()
	for len(raw) > 0 {
		word := func(n int) int64 { return int64(binary.BigEndian.Uint64(raw[8*n:])) }
		if string(raw[:4]) != "FLR\x00" || word(1) > int64(len(raw)) {
			t.Fatalf("chunk %d is damaged", len(chunks))
		}
		p := chunkParser{t, map[string]node{}, map[reference]object{}, map[reference]bool{}}
		p.readMetadata(raw[word(3):])
		p.readConstants(raw[word(2):])
		chunk := parsedChunk{start: word(4), duration: word(5), size: int(word(1)), types: p.types}
		for c := (&cursor{raw[68:chunk.size]}); len(c.rest) > 0; {
			if of, body := c.event(); of != "0" && of != "1" {
				e := p.resolve(p.value(body, of).(object))
				if len(body.rest) > 0 {
					t.Fatalf("%s has more than its fields", e["@type"])
				}
				chunk.events = append(chunk.events, e)
			}
		}
		if len(p.used) != len(p.constants) {
			t.Fatalf("%d constants, of which %d are used", len(p.constants), len(p.used))
		}
		chunks, raw = append(chunks, chunk), raw[chunk.size:]
	}
	checkMissionControlRules(t, chunks)
	return chunks
}

func eventsOf(chunks []parsedChunk, name string) (found []object) {
	for _, c := range chunks {
		for _, e := range c.events {
			if e["@type"] == name {
				found = append(found, e)
			}
		}
	}
	return found
}
