package hotspot

import (
	"path"
	"slices"
	"strings"

	"jvmsight/internal/javatext"
)

// maxRuntimeNameTries bounds the search for the name of a runtime that never sets one.
const maxRuntimeNameTries = 20

// identify reads the JVM's names.
func (j *JVM) identify() {
	args, _ := j.process.Args() // Without them a path with a space may be cut at the space.
	j.name = mainName(j.vm.Reader().Command(), args, func(name string) bool {
		file, err := j.process.OpenFile(name)
		if err == nil {
			file.Close()
		}
		return err == nil
	})
	if j.name == "" && slices.ContainsFunc(j.Options(), func(o string) bool { return strings.HasPrefix(o, "-Dcommons.daemon.") }) {
		j.name = shortName(jsvcClass(args))
	}
	j.runtimeName = j.vm.CachedReader().RuntimeName()
}

// Options implements runtimes.Configured.
func (j *JVM) Options() []string {
	if j.vm == nil {
		return nil
	}
	return j.vm.CachedReader().Options()
}

// Flush also looks for the runtime's name, which a JVM sets some time after it has started.
func (j *JVM) Flush(last bool) (waiting bool) {
	if j.started && j.runtimeName == "" && j.runtimeNameTries < maxRuntimeNameTries {
		j.runtimeNameTries++
		j.runtimeName = j.vm.CachedReader().RuntimeName()
		if j.runtimeName != "" {
			j.out.Redescribe()
		}
	}
	return j.Set.Flush(last)
}

// mainName takes the main class, jar or source file from sun.java.command, which
// is that and the program's arguments, joined by spaces.
func mainName(command string, args []string, isFile func(string) bool) string {
	main, rest, _ := strings.Cut(command, " ")
	if strings.Contains(main, "com.sun.tools.javac.launcher.") {
		command = rest
		main, _, _ = strings.Cut(command, " ")
	}
	for _, arg := range args {
		if arg != "" && strings.HasPrefix(command+" ", arg+" ") {
			return shortName(arg)
		}
	}
	// It was named in an @file.
	const maxSpaces = 8
	words := strings.SplitN(command, " ", maxSpaces+2)
	for i := range words {
		if file := strings.Join(words[:i+1], " "); isFile(file) {
			return shortName(file)
		}
	}
	return shortName(main)
}

func shortName(main string) string {
	if main == "" {
		return ""
	}
	return javatext.Cut(javatext.Modified([]byte(path.Base(main))), 255)
}

// jsvcValueOptions are followed by a value (Commons Daemon's src/native/unix/native/arguments.c).
var jsvcValueOptions = []string{
	"-cp", "-classpath", "-jvm", "-home", "-java-home", "-user", "-cwd", "-wait", "-restarts", "-umask", "-pidfile", "-outfile", "-errfile", "-procname",
}

// jsvcClass finds the class in the command line of jsvc, which sets no sun.java.command.
func jsvcClass(args []string) string {
	for i := 1; i < len(args); i++ {
		if slices.Contains(jsvcValueOptions, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return strings.TrimPrefix(args[i], "@") // That asks for a wrapper around its main method.
		}
	}
	return ""
}

// asksForCheckpoint looks at the options, which a JVM that is held at its start has not parsed yet.
func asksForCheckpoint(args []string, getenv func(string) string) bool {
	options := append(slices.Clone(args), getenv("JAVA_TOOL_OPTIONS"), getenv("JDK_JAVA_OPTIONS"))
	return slices.ContainsFunc(options, func(option string) bool { return strings.Contains(option, "-XX:CRaCCheckpointTo") })
}
