package probes

import (
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

var compileFeature = feature{
	name: "compilation", onRequest: record.TypeCompile, capability: record.CapCompile,
	sites: firstOf(
		allOf(
			usdt(kernel.BPFSiteKindSITE_COMPILE_BEGIN, "hotspot", "method__compile__begin"),
			usdt(kernel.BPFSiteKindSITE_COMPILE_END, "hotspot", "method__compile__end", 0, 2, 3, 4, 5)),
		allOf(
			method(kernel.BPFSiteKindSITE_COMPILE_BEGIN, "CompileBroker", "invoke_compiler_on_method", 0),
			method(kernel.BPFSiteKindSITE_COMPILE_END, "CompileBroker", "collect_statistics"))),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		classNameLayout(r, l)
		l.TaskMethod, l.TaskLevel = offset(r, vm.CompileTaskMethod), offset(r, vm.CompileTaskLevel)
		l.ConstMethod, l.Constants, l.NameIndex = offset(r, vm.MethodConst), offset(r, vm.ConstMethodPool), offset(r, vm.ConstMethodName)
		l.PoolHolder, l.PoolSize = offset(r, vm.ConstantPoolHolder), uint16(r.Const(vm.ConstantPoolSize))
	},
	newDecoder: func(s *Set) decoder { return &compilations{s, "C2"} },
}

// fullOptimization is the level at which C2 or JVMCI compiles (compiler/compilerDefinitions.hpp).
const fullOptimization = 4

type compilations struct {
	*Set
	optimizer string
}

func (c *compilations) start(r *vm.Reader) {
	if r.Flag(vm.UseJVMCICompiler) {
		c.optimizer = "JVMCI"
	}
}

func (c *compilations) decode(event kernel.Event, _ *record.Pause) {
	if event.Kind() != kernel.BPFEventKindEVENT_COMPILE {
		return
	}
	e := kernel.As[kernel.BPFCompileEvent](event)
	holder, method := e.Holder.Read(c.jvm.Memory), e.Method.Read(c.jvm.Memory)
	if holder == "" || method == "" {
		c.out.Lose()
		return
	}
	compiler := "C1"
	if e.Compiler != 0 {
		compiler = c.lib.Text(e.Compiler)
	} else if e.Level == fullOptimization {
		compiler = c.optimizer
	}
	c.out.Emit(&record.Compile{
		Meta: c.out.Meta(record.TypeCompile, event.Time()), Method: vm.ExternalName(holder) + "." + method,
		Compiler: compiler, Duration: time.Duration(e.Duration), Thread: c.out.Thread(e.Tid),
	})
}
