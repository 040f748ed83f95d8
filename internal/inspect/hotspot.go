package inspect

import (
	"bytes"
	"errors"
	"slices"

	"jvmsight/internal/hotspot/areas"
	"jvmsight/internal/hotspot/heapwalk"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/proc"
	"jvmsight/internal/runtimes"
)

var errNotHotSpot = errors.New("the process is not a HotSpot JVM")

// openHotSpot reads the JVM's description of itself, through pages.
func openHotSpot(p *proc.Process, pages *proc.Pages) (heapwalk.JVM, error) {
	images, err := p.Images()
	if err != nil {
		return heapwalk.JVM{}, err
	}
	i := slices.IndexFunc(images, func(image proc.Image) bool { return image.Name == "libjvm.so" })
	if i < 0 {
		return heapwalk.JVM{}, errNotHotSpot
	}
	library, err := new(runtimes.Libraries).Open(p, images[i], "memory", func(name []byte) bool {
		return bytes.HasPrefix(name, []byte(vmstructs.SymbolPrefix)) || areas.Wants(name) || heapwalk.Wants(name)
	})
	if err != nil {
		return heapwalk.JVM{}, err
	}
	defer library.File.Close()
	if len(library.Symbols.WithPrefix(vmstructs.SymbolPrefix)) == 0 {
		return heapwalk.JVM{}, errNotHotSpot // OpenJ9 has a library of that name too
	}
	jvm := heapwalk.JVM{Memory: pages, Symbol: library.Address}
	if jvm.Table, err = vmstructs.Read(pages, jvm.Symbol); err != nil {
		return heapwalk.JVM{}, err
	}
	jvm.Flags, err = jvm.Table.Flags(pages)
	return jvm, err
}
