package hotspot

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/javatext"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

type identity struct{ name, version string }

var (
	// JDK 8's VM has a version of its own, 25.N, and gives the JDK's only in a longer text.
	jdk8Version = regexp.MustCompile(`\b1\.8\.0(_\d+)?`)
	jdkVersion  = regexp.MustCompile(`^\d+(\.\d+){0,4}`)
)

func readVersion(r *remote.Reader, t *vmstructs.Table) string {
	text := func(name string) string {
		variable, _ := t.Static(name)
		return r.CString(r.U64(variable), 256)
	}
	return cmp.Or(jdk8Version.FindString(text("Abstract_VM_Version::_s_internal_vm_info_string")),
		jdkVersion.FindString(text("Abstract_VM_Version::_s_vm_release")))
}

func readName(r *remote.Reader, t *vmstructs.Table, p *proc.Process) string {
	variable, _ := t.Static("Arguments::_java_command")
	args, _ := p.Args() // Without them a path with a space is cut at the space.
	return mainName(r.CString(r.U64(variable), 4096), args)
}

// mainName takes the main class, jar or source file from sun.java.command, which
// is that and the program's arguments, joined by spaces.
func mainName(command string, args []string) string {
	main, rest, _ := strings.Cut(command, " ")
	if strings.Contains(main, "com.sun.tools.javac.launcher.") {
		command = rest
		main, _, _ = strings.Cut(command, " ")
	}
	for _, arg := range args {
		if strings.HasPrefix(command+" ", arg+" ") && (strings.HasSuffix(arg, ".jar") || strings.HasSuffix(arg, ".java")) {
			main = arg
			break
		}
	}
	if main == "" {
		return ""
	}
	return javatext.Cut(javatext.Modified([]byte(path.Base(main))), 255)
}

// asksForCheckpoint looks at the options, which a JVM that is held at its start has not parsed yet.
func asksForCheckpoint(args []string, getenv func(string) string) bool {
	options := append(slices.Clone(args), getenv("JAVA_TOOL_OPTIONS"), getenv("JDK_JAVA_OPTIONS"))
	return slices.ContainsFunc(options, func(option string) bool { return strings.Contains(option, "-XX:CRaCCheckpointTo") })
}

const (
	noProbes  = "libjvm.so has neither a symbol table nor USDT probes"
	noSymbols = "libjvm.so has no symbol table"
)

// Describe says what can be seen of the JVM.
func (j *JVM) Describe(jvm *record.JVM, blocked *runtimes.Blocked) {
	jvm.Name, jvm.Runtime, jvm.Version = j.name, "hotspot", j.version
	if j.pools != nil {
		jvm.Collector = j.pools.Collector()
	}
	unreadable := "the JVM has not finished starting"
	if j.broken != nil && j.ready {
		unreadable = "libjvm.so is not a HotSpot that jvmsight can read: " + j.broken.Error()
	}
	probed := func(c record.Capability, group kernel.Group, counted bool) {
		reason := blocked[group]
		switch {
		case j.broken != nil:
			reason = unreadable
		case j.sites.sources[group] == "" && j.lib.Symbols.HasSymtab:
			reason = "libjvm.so lacks the functions to probe"
		case j.sites.sources[group] == "" && len(j.sites.list) > 0:
			reason = noSymbols
		case j.sites.sources[group] == "":
			reason = noProbes
		}
		switch {
		case reason == "":
			jvm.Sources[c] = j.sites.sources[group]
		case counted:
			jvm.Sources[c], jvm.Unavailable[c] = record.SourceMemory, "totals only: "+reason
		default:
			jvm.Unavailable[c] = reason
		}
	}
	read := func(c record.Capability, ok bool, reason string) {
		switch {
		case ok:
			jvm.Sources[c] = record.SourceMemory
		case !j.ready || j.broken != nil:
			jvm.Unavailable[c] = unreadable
		default:
			jvm.Unavailable[c] = reason
		}
	}
	probed(record.CapPauses, kernel.GroupPauses, j.counters != nil)
	if probed(record.CapPauseCauses, kernel.GroupPauses, false); jvm.Unavailable[record.CapPauseCauses] == "" {
		delete(jvm.Sources, record.CapPauseCauses)
		probed(record.CapPauseCauses, kernel.GroupArrivals, false)
	}
	probed(record.CapGC, kernel.GroupGC, j.counters != nil || j.managers != nil)
	probed(record.CapClasses, kernel.GroupClasses, j.layout.Counters[kernel.BPFCounterIndexCOUNTER_LOADED] != 0)
	probed(record.CapCompile, kernel.GroupCompile, false)
	heapReason := ""
	if j.poolsErr != nil {
		heapReason = j.poolsErr.Error()
	}
	read(record.CapHeap, j.pools != nil, heapReason)
	read(record.CapThreadNames, j.threads != nil && j.threads.strings != nil, noSymbols)
	read(record.CapAllocation, j.threads != nil, "the JVM does not describe its threads as JDK 8 to 25 do")
	// Without their probes, threads that come and go between two samples are missed.
	reason := blocked[kernel.GroupThreads]
	if j.sites.sources[kernel.GroupThreads] == "" {
		reason = noSymbols
	}
	for _, c := range []record.Capability{record.CapThreadNames, record.CapAllocation} {
		if reason != "" && jvm.Unavailable[c] == "" {
			jvm.Unavailable[c] = "not for threads that exit between samples: " + reason
		}
	}
}
