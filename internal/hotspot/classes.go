package hotspot

import (
	"time"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// classes remembers the names of loaders, and the class counts as last known.
type classes struct {
	loaders map[uint64]string
	modules *modules
	// unloading says that a loader's class may be gone and its address used again.
	unloading        bool
	loaded, unloaded *int64
}

func (c *classes) endBatch() {
	c.modules.endBatch(c.unloading)
	if c.unloading || len(c.loaders) > 1024 {
		c.loaders, c.unloading = nil, false
	}
}

func (j *JVM) classChanged(e *kernel.BPFClassEvent, out runtimes.Output) {
	name := runtimes.Text(&e.Name, j.mem)
	if name == "" {
		out.Lose()
		return
	}
	class := &record.Class{Meta: out.Meta(record.TypeClassLoad, e.Head.Time), Name: oops.ExternalName(name), Thread: out.Thread(e.Tid)}
	if e.Unloaded != 0 {
		class.Type, j.classes.unloading = record.TypeClassUnload, true
	} else {
		class.Shared, class.Module = new(e.Shared != 0), j.classes.modules.of(e.LoaderData, name)
	}
	if e.LoaderKnown != 0 {
		class.Loader = j.loaderName(e.Loader)
	}
	out.Emit(class)
}

func (j *JVM) loaderName(loader uint64) string {
	if loader == 0 {
		return "bootstrap"
	}
	name, ok := j.classes.loaders[loader]
	if ok || j.objects == nil {
		return name
	}
	klass := loader
	if j.layout.LoaderKlass == 0 {
		klass = j.objects.KlassOf(0, loader)
	}
	if j.classes.loaders == nil {
		j.classes.loaders = map[uint64]string{}
	}
	name = oops.ExternalName(j.objects.KlassName(remote.New(j.mem), klass))
	j.classes.loaders[loader] = name
	return name
}

func (j *JVM) compiled(e *kernel.BPFCompileEvent, out runtimes.Output) {
	holder, method := runtimes.Text(&e.Holder, j.mem), runtimes.Text(&e.Method, j.mem)
	if holder == "" || method == "" {
		out.Lose()
		return
	}
	const optimisingLevel = 4
	compiler := "C1"
	switch {
	case e.Compiler != 0:
		compiler = j.lib.Text(e.Compiler)
	case e.Level == optimisingLevel && j.flags.Bool("UseJVMCICompiler"):
		compiler = "JVMCI"
	case e.Level == optimisingLevel:
		compiler = "C2"
	}
	out.Emit(&record.Compile{
		Meta: out.Meta(record.TypeCompile, e.Head.Time), Method: oops.ExternalName(holder) + "." + method,
		Compiler: compiler, Duration: time.Duration(e.Duration), Thread: out.Thread(e.Tid),
	})
}

// classCounts reads the counters or, once the JVM has gone, takes BPF's copy from its last safepoint.
func (j *JVM) classCounts() (loaded, unloaded *int64) {
	if j.layout.Counters[kernel.BPFCounterIndexCOUNTER_LOADED] == 0 {
		return nil, nil
	}
	r := remote.New(j.mem)
	var values [kernel.BPFCounterIndexCOUNTER_TLAB_WORDS]int64
	for i := range values {
		if values[i] = int64(r.U64(j.layout.Counters[i])); r.Err() != nil {
			values[i] = int64(j.state.Counters[i])
		}
	}
	c := &j.classes
	c.loaded = new(max(record.Value(c.loaded), values[kernel.BPFCounterIndexCOUNTER_LOADED]+values[kernel.BPFCounterIndexCOUNTER_SHARED_LOADED]))
	c.unloaded = new(max(record.Value(c.unloaded), values[kernel.BPFCounterIndexCOUNTER_UNLOADED]+values[kernel.BPFCounterIndexCOUNTER_SHARED_UNLOADED]))
	return c.loaded, c.unloaded
}
