package omr

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"jvmsight/internal/javatext"
	"jvmsight/internal/kernel"
)

const metronome = "metronome"

// options is what the command line and the environment say. An options file may say more.
type options struct {
	main        string
	checkpoints bool
	// policy is the one asked for, and observedPolicy the one that collections suggest.
	policy, observedPolicy string
}

var policyOption = regexp.MustCompile(`^-Xgcpolicy:(gencon|balanced|optthruput|optavgpause|metronome|nogc)$`)

// takesValue lists the launcher's options whose value can be the next argument.
var takesValue = []string{
	"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules", "--limit-modules",
	"--add-exports", "--add-opens", "--add-reads", "--patch-module", "--enable-native-access", "--source", "-d", "--describe-module",
}

// jvmFlags returns the JVM's own options in the order in which they apply, and its main class, jar or module.
func jvmFlags(args []string, getenv func(string) string) (flags []string, main string) {
	for _, name := range []string{"JAVA_TOOL_OPTIONS", "IBM_JAVA_OPTIONS", "OPENJ9_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"} {
		flags = append(flags, strings.Fields(getenv(name))...)
	}
	if len(args) == 0 || path.Base(args[0]) != "java" {
		return flags, ""
	}
	own, main := splitCommand(args[1:])
	return append(flags, own...), main
}

// Options implements runtimes.Configured.
func (r *Runtime) Options() []string { return r.flags }

func parseOptions(args []string, getenv func(string) string) (o options) {
	flags, main := jvmFlags(args, getenv)
	if main != "" {
		o.main = javatext.Cut(javatext.Modified([]byte(path.Base(main))), 255)
	}
	for _, flag := range flags {
		if match := policyOption.FindStringSubmatch(flag); match != nil {
			o.policy = match[1]
		}
		o.checkpoints = o.checkpoints || flag == "-XX:+EnableCRIUSupport" || strings.HasPrefix(flag, "-XX:CRaCCheckpointTo")
	}
	return o
}

// splitCommand returns the JVM's own options, and the main class, jar or module.
// After an @file that may have named one of those already, it gives only a jar:
// any other word may be the program's argument, and a secret.
func splitCommand(args []string) (flags []string, main string) {
	afterFile := false
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case (arg == "-jar" || arg == "-m" || arg == "--module") && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			if afterFile && !strings.HasSuffix(args[i+1], ".jar") {
				return args[:i], ""
			}
			return args[:i], args[i+1]
		case strings.HasPrefix(arg, "--module=") && !afterFile:
			return args[:i], strings.TrimPrefix(arg, "--module=")
		case slices.Contains(takesValue, arg):
			i++
		case strings.HasPrefix(arg, "@"):
			afterFile = true
		case strings.HasPrefix(arg, "-"):
		case afterFile:
			return args[:i], ""
		default:
			return args[:i], arg
		}
	}
	return args, ""
}

// notePolicy cannot tell the policies without a nursery apart.
func (o *options) notePolicy(e *kernel.BPFOmrEvent) {
	switch {
	case kernel.BPFOmrTrigger(e.Collection.Trigger) == increment:
		o.observedPolicy = "balanced"
	case o.observedPolicy == "" && e.Start.Heap.Nursery.Total > 0:
		o.observedPolicy = "gencon"
	}
}
