package bench

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

const storeJars = tomcatJars + ":/usr/share/java/HikariCP.jar:/usr/share/java/h2.jar:/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar"

// storeScene is a path of testdata/Store.java, and the first finding that a load on it must get. With no kind it must get no warning.
type storeScene struct {
	path    string
	kind    record.FindingKind
	phrases []string
}

// BenchmarkCauses has one stat name each fault of a server under load. The last scene of a server leaves it broken.
func BenchmarkCauses(b *testing.B) {
	jdk := begin(b)
	classes := b.TempDir()
	harness.Exec(b, jdk.Tool("javac"), "-nowarn", "-cp", storeJars, "-d", classes, "testdata/Store.java")
	run := func(name string, jdk harness.JDK, virtual bool, scenes ...storeScene) {
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			server := harness.Spawn(b, exec.Command(jdk.Tool("java"), "-Xmx256m", "-cp", classes+":"+storeJars, "Store", b.TempDir(), strconv.FormatBool(virtual)))
			server.Favour()
			ports := server.Stdout.AwaitLine(`^ports (\d+) (\d+)`)
			for _, scene := range scenes {
				scene.check(b, server.PID, ports[1], ports[2])
			}
		})
	}
	run("healthy", jdk, false, storeScene{}, storeScene{path: "/orders"})
	run("locks", jdk, false,
		storeScene{"/monitor", record.LockContention, []string{"the monitor of a Store$Inventory", "held it in turn in Store$Inventory.reserve"}},
		storeScene{"/lock", record.LockContention, []string{"ReentrantLock", "held it in turn in Store$Prices.reprice"}},
		storeScene{"/deadlock", record.Deadlocked, []string{"2 threads, with 30 more", "Store$Account.deposit"}})
	run("pools", jdk, false,
		storeScene{"/connections", record.PoolExhausted, []string{"waiting for a pooled connection from com.zaxxer.hikari", "sleeping in Store$OrderDao.export"}},
		storeScene{"/downstream", record.PoolExhausted, []string{"All 32 threads of http-nio-", "32 reading from 127.0.0.1:SILENT in Store$Payments.charge"}})
	run("regex", jdk, false, storeScene{"/regex", record.HotCode, []string{"Store$Coupons.valid"}})
	jdks := harness.JDKs(b)
	i := slices.IndexFunc(jdks, func(jdk harness.JDK) bool { return jdk.Version == 21 })
	if i < 0 {
		b.Fatal("pinning needs JDK 21 in JVMSIGHT_JDKS")
	}
	run("virtual", jdks[i], true, storeScene{path: "/orders"}, storeScene{"/pinned", record.PinnedThreads, []string{"sleeping in Store$Session.refresh"}})
}

func (s storeScene) check(b *testing.B, pid int, port, silent string) {
	if s.path != "" {
		load := peer(b, "wrk", "-t1", "-c64", "-d60s", "--timeout", "60s", "http://127.0.0.1:"+port+s.path)
		defer load.Interrupt()
		load.Favour()
		time.Sleep(2 * time.Second) // for the last scene's requests to drain
	}
	stat := harness.Spawn(b, harness.Command(b, "stat", "-d", "10", "--json", "-p", strconv.Itoa(pid)))
	stat.Favour()
	summary := harness.Follow(stat).End().Summary(b, pid)
	fmt.Printf("    %s\n", cmp.Or(s.path, "idle"))
	for _, f := range summary.Findings {
		fmt.Printf("        %s %s: %s\n", f.Severity, f.Kind, f.Text)
	}
	first := record.Finding{}
	if len(summary.Findings) > 0 && summary.Findings[0].Severity != record.Note {
		first = summary.Findings[0]
	}
	if first.Kind != s.kind {
		b.Errorf("%q got %q first, want %q", s.path, first.Kind, s.kind)
	}
	for _, phrase := range s.phrases {
		if !strings.Contains(first.Text, strings.ReplaceAll(phrase, "SILENT", silent)) {
			b.Errorf("%q is not in %q", phrase, first.Text)
		}
	}
}
