package hotspot

import (
	"path"
	"slices"
	"strings"

	"jvmsight/internal/javatext"
)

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
