package heapwalk

import (
	"encoding/binary"
	"strconv"

	"jvmsight/internal/remote"
)

const (
	accStatic = 0x8
	// maxFieldBytes is more than 65,535 fields take in either form.
	maxFieldBytes = 2 << 20
	maxSupers     = 256
)

// fieldLayout says where a class describes its fields.
type fieldLayout struct {
	stream    bool // JDK 21 packs them into a stream of bytes
	array     uint64
	javaCount uint64 // where it is not in the stream
	constants uint64
	poolSize  uint64
}

func (j *jvm) fieldLayout() fieldLayout {
	l := fieldLayout{constants: j.offset("InstanceKlass::_constants"), poolSize: j.size("ConstantPool")}
	if l.array, l.stream = j.Table.Offset("InstanceKlass::_fieldinfo_stream"); !l.stream {
		l.array, l.javaCount = j.offset("InstanceKlass::_fields"), j.offset("InstanceKlass::_java_fields_count")
	}
	return l
}

// fieldInfo is a field that a class file declares.
type fieldInfo struct {
	name   uint32 // an index into the constant pool
	offset uint32
	static bool
}

// fieldName is a fieldNamer. A field that the JVM added has only its offset.
func (j *jvm) fieldName(c *class, offset uint32, static bool) string {
	r := remote.New(j.Memory)
	klass := c.addr
	for range maxSupers {
		for _, f := range j.declaredFields(r, klass) {
			if f.offset == offset && f.static == static {
				if name := j.nameOf(r, klass, f); r.Err() == nil {
					return name
				}
			}
		}
		if klass = r.U64(klass + j.klass.super); klass == 0 || static {
			break
		}
	}
	return "<+" + strconv.Itoa(int(offset)) + ">"
}

func (j *jvm) nameOf(r *remote.Reader, klass uint64, f fieldInfo) string {
	pool := r.U64(klass + j.fields.constants)
	return j.decoder.Symbol(r, r.U64(pool+j.fields.poolSize+8*uint64(f.name)))
}

func (j *jvm) declaredFields(r *remote.Reader, klass uint64) []fieldInfo {
	// An Array of bytes or shorts has its elements right after its length.
	array := r.U64(klass + j.fields.array)
	if j.fields.stream {
		return parseFieldStream(r.Bytes(array+4, int(min(r.U32(array), maxFieldBytes))))
	}
	return parseFieldArray(r.Bytes(array+4, fieldArrayEntry*int(r.U16(klass+j.fields.javaCount))))
}

// fieldArrayEntry is the size of six shorts: access flags, name, signature,
// initial value, and the two halves of the offset, above two bits of tag.
const fieldArrayEntry = 12

func parseFieldArray(b []byte) []fieldInfo {
	var fields []fieldInfo
	for ; len(b) >= fieldArrayEntry; b = b[fieldArrayEntry:] {
		fields = append(fields, fieldInfo{
			static: b[0]&accStatic != 0,
			name:   uint32(binary.LittleEndian.Uint16(b[2:])),
			offset: binary.LittleEndian.Uint32(b[8:]) >> 2,
		})
	}
	return fields
}

// parseFieldStream returns the fields before the end of b or any damage.
func parseFieldStream(b []byte) []fieldInfo {
	// Each of these flags adds a number: initialized, generic, contended.
	optional := [...]uint32{1 << 0, 1 << 2, 1 << 4}
	s := unsigned5{rest: b}
	count := s.next()
	s.next() // how many injected fields follow the declared ones
	var fields []fieldInfo
	for range count {
		name, _, offset, access, flags := s.next(), s.next(), s.next(), s.next(), s.next()
		for _, flag := range optional {
			if flags&flag != 0 {
				s.next()
			}
		}
		if s.failed {
			break
		}
		fields = append(fields, fieldInfo{name, offset, access&accStatic != 0})
	}
	return fields
}

// unsigned5 reads HotSpot's variable-length numbers: up to five bytes, each one
// more than a digit in base 64. A byte below 192 is the last, and none is 0.
type unsigned5 struct {
	rest   []byte
	failed bool
}

func (u *unsigned5) next() (n uint32) {
	for i := range 5 {
		if len(u.rest) == 0 || u.rest[0] == 0 {
			u.failed = true
			return 0
		}
		b := u.rest[0]
		u.rest = u.rest[1:]
		if n += uint32(b-1) << (6 * i); b < 192 {
			break
		}
	}
	return n
}
