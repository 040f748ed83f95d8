package omr

import (
	"regexp"
	"strings"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
)

func (r *Runtime) classLoaded(e *kernel.BPFOmrClassEvent) {
	text := e.Name
	if text.Length == 0 {
		// BPF cannot read a page that is not resident, as in the shared class cache.
		mem := remote.New(r.mem)
		if distance := int32(mem.U32(e.NameField)); distance != 0 {
			name := e.NameField + uint64(int64(distance))
			text.Address, text.Length = name+2, uint32(mem.U16(name))
		}
	}
	name := text.Read(r.mem)
	if name == "" {
		r.out.Lose()
		return
	}
	if builtIn(name) {
		return
	}
	meta := r.out.Meta(record.TypeClassLoad, time.Duration(e.Head.Time))
	r.out.Emit(&record.Class{Meta: meta, Name: javaName(name), Thread: r.out.Thread(uint32(e.Tid))})
}

// builtIn reports whether a class is an array or a primitive type. The listener
// hears of those too, and every array of objects has the one name "[L".
func builtIn(name string) bool {
	switch name {
	case "void", "boolean", "char", "float", "double", "byte", "short", "int", "long":
		return true
	}
	return strings.HasPrefix(name, "[")
}

// hiddenSuffix is the address that follows the name of a hidden class.
var hiddenSuffix = regexp.MustCompile(`/0x[0-9A-Fa-f]{16}$`)

// javaName is what Class.getName returns, in which that address keeps its slash.
func javaName(name string) string {
	suffix := hiddenSuffix.FindString(name)
	return strings.ReplaceAll(strings.TrimSuffix(name, suffix), "/", ".") + suffix
}
