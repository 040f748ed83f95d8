package omr

import (
	"strings"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

func (r *Runtime) classLoaded(e *kernel.BPFOmrClassEvent, out runtimes.Output) {
	text := e.Name
	if text.Length == 0 {
		// BPF cannot read a page that is not resident, as in the shared class cache.
		mem := remote.New(r.mem)
		if distance := int32(mem.U32(e.NameField)); distance != 0 {
			name := e.NameField + uint64(int64(distance))
			text.Address, text.Length = name+2, uint32(mem.U16(name))
		}
	}
	name := runtimes.Text(&text, r.mem)
	if name == "" {
		out.Lose()
		return
	}
	out.Emit(&record.Class{
		Meta: out.Meta(record.TypeClassLoad, e.Head.Time), Name: strings.ReplaceAll(name, "/", "."), Thread: out.Thread(uint32(e.Tid)),
	})
}
