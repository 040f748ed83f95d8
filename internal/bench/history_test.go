package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/history"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

const (
	// historyRun is how long JVMs are recorded. It is shorter than a file's five minutes, so
	// what each file begins with counts five times too much.
	historyRun  = time.Minute
	fullHistory = 256_000_000
)

// BenchmarkHistory measures how fast a history grows, and how fast a part of a full one opens.
func BenchmarkHistory(b *testing.B) {
	jdk, dir := begin(b), b.TempDir()
	idle := jdk.Start(b, harness.Options{})
	server := startServer(b, jdk)
	server.load(15 * time.Second)
	serve := harness.Spawn(b, harness.Command(b, "serve", "--listen", "off", "--history", dir, "-p", fmt.Sprint(idle.PID, ",", server.PID)))
	serve.Stderr.AwaitLine("keeping a history")
	show("Tomcat", "requests a second", []float64{server.load(historyRun / 2), server.load(historyRun / 2)})
	serve.Interrupt()
	server.Finish()

	fileOf := func(name string, pid int) (path string) {
		paths, err := filepath.Glob(fmt.Sprintf("%s/*-%d.jsonl.gz", dir, pid))
		harness.Must(b, err)
		hourly := float64(sizeOf(b, paths[0])) / 1e6 / historyRun.Hours()
		b.ReportMetric(show(name, "MB an hour", []float64{hourly}), "MB/h-"+name)
		return paths[0]
	}
	fileOf("idle", idle.PID)
	minute := harness.Exec(b, "zcat", fileOf("Tomcat", server.PID))

	full, start := longHistory(b, minute, fullHistory)
	tenfold, _ := longHistory(b, minute, 10*fullHistory)
	// These five minutes begin near the end of a file, all of which has to be read.
	part := []string{"--since", start.Add(270 * time.Second).Format(time.RFC3339), "--until", start.Add(570 * time.Second).Format(time.RFC3339)}
	var peaks []float64
	report := func(name, want string, args ...string) contender {
		return contender{name, func() float64 {
			var output string
			command := append([]string{"-f", "peak %M", "-o", "/dev/stdout", "-a", harness.Binary(b), "report"}, args...)
			took := millis(func() { output = harness.Exec(b, testenv.NeedTool(b, "time"), command...) })
			if !regexp.MustCompile(want).MatchString(output) {
				b.Fatalf("no %q in:\n%s", want, output)
			}
			peaks = append(peaks, number(b, output, `peak (\d+)`)*1024/1e6)
			return took
		}}
	}
	const fiveMinutes = `over (29|30)\d s`
	m := compare("ms", 5, report("five minutes of 256 MB", fiveMinutes, append(part, full)...), report("five minutes of 2,560 MB", fiveMinutes, append(part, tenfold)...))
	b.ReportMetric(m[0], "ms-open")
	b.ReportMetric(m[1]/m[0], "tenfold/full")
	b.ReportMetric(show("report's peak", "MB", peaks), "peak-MB")
	compare("ms", 5, report("the list of incidents in 256 MB", "History of 1 JVM", full))
}

// BenchmarkHistorySoak starts and ends JVMs under a serve whose history is full. Exited JVMs
// are kept for five minutes in case they are scraped, so the figures are taken after that.
func BenchmarkHistorySoak(b *testing.B) {
	const warmUp, soak, limit = 6 * time.Minute, 6 * time.Minute, 1_000_000
	jdk, dir, ns := begin(b), b.TempDir(), harness.NewNamespace(b)
	serve := ns.Spawn(b, harness.Command(b, "serve", "--listen", "off", "--history", dir, "--history-size", fmt.Sprint(limit)))
	serve.Stderr.AwaitLine("keeping a history")
	churn := func(name string, d time.Duration) (privateMB float64) {
		var private, descriptors, disk []float64
		for start := time.Now(); time.Since(start) < d; {
			jvm := jdk.Start(b, harness.Options{Namespace: ns, Flags: smallJVM})
			jvm.Call("PileUp.once", 2200)
			jvm.Call("Faults.collect", 2, 0)
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", serve.PID))
			harness.Must(b, err)
			descriptors = append(descriptors, float64(len(open)))
			private = append(private, number(b, readFile(b, "/proc/%d/status", serve.PID), `RssAnon:\s+(\d+)`)*1024/1e6)
			disk = append(disk, number(b, harness.Exec(b, "du", "-sb", dir), `^(\d+)`)/1e6)
			jvm.Finish()
		}
		show(name+": descriptors", "", descriptors)
		show(name+": history", "MB", disk)
		return show(name+": private memory", "MB", private)
	}
	churn("warm-up", warmUp)
	first := churn("first half", soak/2)
	b.ReportMetric(churn("second half", soak/2)/first, "later/earlier")
}

func sizeOf(b *testing.B, path string) int64 {
	info, err := os.Stat(path)
	harness.Must(b, err)
	return info.Size()
}

// longHistory repeats a minute for a quarter of an hour, which starts at the time returned.
// Before that, links to one of its files fill the history up to size.
func longHistory(b *testing.B, minute string, size int64) (dir string, start time.Time) {
	const minutesInFile = 5
	dir, start = b.TempDir(), harness.Parse(b, minute)[1].Head().Time
	for file := range 3 {
		w, err := history.Open(dir, size, func(message string) { b.Error(message) })
		harness.Must(b, err)
		for i := range minutesInFile {
			for _, r := range harness.Parse(b, shifted(b, minute, time.Duration(file*minutesInFile+i)*historyRun)) {
				if _, isJVM := r.(*record.JVM); !isJVM || i == 0 {
					harness.Must(b, w.Write(r))
				}
			}
		}
		harness.Must(b, w.Close())
	}
	paths, err := filepath.Glob(dir + "/*")
	harness.Must(b, err)
	pid := paths[0][strings.LastIndex(paths[0], "-"):]
	for i := range size / sizeOf(b, paths[0]) {
		at := start.Add(-time.Duration(i+1) * minutesInFile * time.Minute)
		harness.Must(b, os.Link(paths[0], filepath.Join(dir, "jvmsight-"+at.UTC().Format("20060102T150405.000Z")+pid)))
	}
	return dir, start
}

func shifted(b *testing.B, text string, by time.Duration) string {
	const field = `"time":"`
	return regexp.MustCompile(field+`[^"]+`).ReplaceAllStringFunc(text, func(found string) string {
		at, err := time.Parse(time.RFC3339, strings.TrimPrefix(found, field))
		harness.Must(b, err)
		return field + at.Add(by).Format(time.RFC3339Nano)
	})
}
