package jfr

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const bootstrapLoader = "bootstrap"

// unknownDescriptor prints as "method(?)". The JDK's tools cannot print a
// method whose descriptor is null.
const unknownDescriptor = "(L?;)L?;"

const fieldDescriptor = `\[*(?:[BCDFIJSZ]|L[^;()]+;)`

// methodDescriptor matches what the readers can take apart. A descriptor of another form ends `jfr print`.
var methodDescriptor = regexp.MustCompile(`^\((?:` + fieldDescriptor + `)*\)(?:V|` + fieldDescriptor + `)$`)

// constants holds what one chunk refers to by id: its constant pools.
type constants struct {
	byType map[typeID]map[id]buffer
	size   int // of the values, encoded
}

func (p *constants) put(t typeID, key id, value buffer) {
	if p.byType == nil {
		p.byType = map[typeID]map[id]buffer{}
	}
	if p.byType[t] == nil {
		p.byType[t] = map[id]buffer{}
	}
	p.size += len(value) - len(p.byType[t][key])
	p.byType[t][key] = value
}

// intern adds a constant whose id is a hash of its value. It thus has the same
// id in every chunk, with no table that grows through the recording.
func (p *constants) intern(t typeID, value buffer) id {
	key := hash(value)
	p.put(t, key, value)
	return key
}

func hash(identity buffer) id {
	sum := sha256.Sum256(identity)
	return id(binary.BigEndian.Uint64(sum[:])>>1 | 1) // positive, and not null
}

func (p *constants) appendTo(b buffer) buffer {
	b = b.count(len(p.byType))
	for _, t := range slices.Sorted(maps.Keys(p.byType)) {
		values := p.byType[t]
		b = b.varint(uint64(t)).count(len(values))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			b = append(b.ref(key), values[key]...)
		}
	}
	return b
}

// optional adds a count or size, which may be nil, as a constant of one of the optional types.
func optional[N int | int64](p *constants, t typeID, n *N) id {
	if n == nil {
		return null
	}
	return p.intern(t, buffer{}.long(int64(*n)))
}

// loader takes the name of a loader's class.
func (p *constants) loader(class string) id {
	switch class {
	case "":
		return null
	case bootstrapLoader:
		return p.intern(loaderType, buffer{}.ref(null).text(bootstrapLoader))
	}
	return p.intern(loaderType, buffer{}.ref(p.class(class, "", null)).text(""))
}

// pkg leaves the module out of the id, because only a load says what it is.
func (p *constants) pkg(name, module string, loader id) id {
	key, bare := hash(buffer{}.text(name).ref(loader)), buffer{}.text(name).ref(null)
	if current := p.byType[packageType][key]; current != nil && !slices.Equal(current, bare) {
		return key
	}
	moduleID := null
	if module != "" {
		moduleID = p.intern(moduleType, buffer{}.text(module).ref(loader))
	}
	p.put(packageType, key, buffer{}.text(name).ref(moduleID))
	return key
}

// class takes a name with dots, and stores it with slashes as the JDK does.
func (p *constants) class(name, module string, loader id) id {
	if name == "" {
		return null
	}
	if name[0] == '[' { // Mission Control would take it for an array's descriptor, and fail.
		name = `\x5b` + name[1:]
	}
	pkg := null
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		pkg = p.pkg(withSlashes(name[:dot]), module, loader)
	}
	return p.intern(classType, buffer{}.ref(loader).text(withSlashes(name)).ref(pkg))
}

// method takes "package.Class.method", and a descriptor if it is known.
func (p *constants) method(name, descriptor string) id {
	if name == "" {
		return null
	}
	class := "?" // the JDK's tools cannot print a method without one
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && dot < len(name)-1 {
		class, name = name[:dot], name[dot+1:]
	}
	if !methodDescriptor.MatchString(descriptor) {
		descriptor = unknownDescriptor
	}
	return p.intern(methodType, buffer{}.ref(p.class(class, "", null)).text(name).text(descriptor))
}

func withSlashes(name string) string { return strings.ReplaceAll(name, ".", "/") }
