package bench

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

const tomcatJars = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/tomcat10-annotations-api.jar"

// server is a running testdata/Server.java.
type server struct {
	*harness.Process
	b   *testing.B
	url string
}

// startServer starts Tomcat, under a command such as taskset if one is given.
func startServer(b *testing.B, jdk harness.JDK, wrap ...string) server {
	argv := slices.Concat(wrap, []string{jdk.Tool("java"), "-Xms512m", "-Xmx512m", "-XX:+UseG1GC", "-cp", tomcatJars, "testdata/Server.java", b.TempDir()})
	p := harness.Spawn(b, harness.CommandOf(argv))
	return server{p, b, "http://127.0.0.1:" + p.Stdout.AwaitLine(`^port (\d+)`)[1] + "/"}
}

func (s server) wrk(d time.Duration) []string {
	return []string{testenv.NeedTool(s.b, "wrk"), "-t1", "-c16", "-d" + strconv.Itoa(int(d.Seconds())), s.url}
}

// load keeps the server busy for a time, and returns its requests a second.
func (s server) load(d time.Duration) float64 {
	argv := s.wrk(d)
	return number(s.b, harness.Exec(s.b, argv[0], argv[1:]...), `Requests/sec:\s+([\d.]+)`)
}

// keepBusy loads the server until the process that it returns is interrupted.
func (s server) keepBusy(wrap ...string) *harness.Process {
	return harness.Spawn(s.b, harness.CommandOf(slices.Concat(wrap, s.wrk(time.Hour))))
}

// ask sends a line, and returns the requests so far.
func (s server) ask(line string) float64 {
	fmt.Fprintln(s.Stdin, line)
	return number(s.b, s.Stdout.AwaitLine(`^requests \d+`)[0], `(\d+)`)
}
