package jfr

import (
	"hash/crc32"
	"strconv"
	"time"
)

// element is a node of the tree that the metadata event holds.
type element struct {
	name       string
	attributes []string // key, value, key, value…
	children   []element
}

// encodeMetadata returns the event that declares all types, for every chunk to
// carry. Readers show times at zoneOffset from UTC.
func encodeMetadata(zoneOffset time.Duration) buffer {
	types := element{name: "metadata"}
	for _, t := range schema() {
		types.children = append(types.children, t.element())
	}
	region := element{name: "region", attributes: []string{"gmtOffset", strconv.FormatInt(zoneOffset.Milliseconds(), 10)}}
	table := stringTable{index: map[string]int{}}
	tree := table.encode(nil, element{name: "root", children: []element{types, region}})
	content := append(append(buffer{}.count(len(table.index)), table.encoded...), tree...)

	// A reader skips metadata whose version is that of the chunk before.
	version := int64(crc32.ChecksumIEEE(content))
	body := buffer{}.varint(uint64(metadataEvent)).long(0).span(0).long(version)
	return buffer{}.sized(append(body, content...))
}

func (t typeID) String() string { return strconv.FormatUint(uint64(t), 10) }

func (t typeDef) element() element {
	e := element{name: "class", attributes: []string{"name", t.name, "id", t.id.String()}}
	if t.super != "" {
		e.attributes = append(e.attributes, "superType", t.super)
	}
	if t.simple {
		e.attributes = append(e.attributes, "simpleType", "true")
	}
	for _, f := range t.fields {
		e.children = append(e.children, f.element())
	}
	e.children = append(e.children, annotationElements(t.annotations)...)
	return e
}

func (f field) element() element {
	e := element{name: "field", attributes: []string{"name", f.name, "class", f.of.String()}}
	if f.byID {
		e.attributes = append(e.attributes, "constantPool", "true")
	}
	if f.array {
		e.attributes = append(e.attributes, "dimension", "1")
	}
	e.children = annotationElements(f.annotations)
	return e
}

func annotationElements(annotations []annotation) []element {
	var elements []element
	for _, a := range annotations {
		e := element{name: "annotation", attributes: []string{"class", a.of.String()}}
		for i, value := range a.values {
			key := "value"
			if a.of == categoryAnnotation { // the one whose value is an array
				key += "-" + strconv.Itoa(i)
			}
			e.attributes = append(e.attributes, key, value)
		}
		elements = append(elements, e)
	}
	return elements
}

// stringTable numbers the strings of the tree, which refers to them by number.
type stringTable struct {
	index   map[string]int
	encoded buffer
}

func (t *stringTable) number(s string) int {
	n, ok := t.index[s]
	if !ok {
		n = len(t.index)
		t.index[s] = n
		t.encoded = t.encoded.text(s)
	}
	return n
}

func (t *stringTable) encode(b buffer, e element) buffer {
	b = b.count(t.number(e.name)).count(len(e.attributes) / 2)
	for _, s := range e.attributes {
		b = b.count(t.number(s))
	}
	b = b.count(len(e.children))
	for _, child := range e.children {
		b = t.encode(b, child)
	}
	return b
}
