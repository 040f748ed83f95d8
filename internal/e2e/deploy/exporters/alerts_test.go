package exporters

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v2"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/scrape"
)

// testWindow stands for the minutes over which rules and panels take rates.
const testWindow = "[2s]"

// alertExpressions reads deploy/alerts.yml, which promtool must accept.
func alertExpressions(t *testing.T) map[string]string {
	harness.Exec(t, exporterTool(t, "promtool"), "check", "rules", "--lint=all", "--lint-fatal", harness.InCheckout("deploy/alerts.yml"))
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	harness.Must(t, yaml.Unmarshal([]byte(repositoryFile(t, "deploy/alerts.yml")), &file))
	expressions := map[string]string{}
	for _, g := range file.Groups {
		for _, r := range g.Rules {
			expressions[r.Alert] = strings.ReplaceAll(r.Expr, "[5m]", testWindow)
		}
	}
	return expressions
}

// dashboardQueries reads the panels' and the variables' queries, with All chosen.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Query string }
		}
	}
	harness.Must(t, json.Unmarshal([]byte(repositoryFile(t, "deploy/grafana-dashboard.json")), &dashboard))
	all := strings.NewReplacer("[$__rate_interval]", "[1m]", "$job", ".*", "$instance", ".*", "$service", ".*")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, all.Replace(target.Expr))
		}
	}
	for _, v := range dashboard.Templating.List {
		if arguments, ok := strings.CutPrefix(all.Replace(v.Query), "label_values("); ok {
			comma := strings.LastIndex(arguments, ",")
			selector, label := arguments[:comma], strings.Trim(arguments[comma:], ", )")
			queries = append(queries, fmt.Sprintf(`%s and jvmsight_jvm_info{%s!=""}`, selector, label))
		}
	}
	if len(queries) <= len(dashboard.Templating.List) || len(dashboard.Panels) == 0 {
		t.Fatalf("only %d queries in %d panels", len(queries), len(dashboard.Panels))
	}
	return queries
}

// alertFault is a JVM that is made to deserve some alerts.
type alertFault struct {
	alerts []string
	flags  []string
	plant  func(t *testing.T, jvm *harness.JVM)
}

func alertFaults() []alertFault {
	return []alertFault{
		{[]string{"JVMHotThread"}, nil, func(_ *testing.T, jvm *harness.JVM) {
			jvm.Favour()
			jvm.Call("Faults.spinners", 1)
		}},
		{[]string{"JVMCPUStarved"}, nil, func(_ *testing.T, jvm *harness.JVM) { jvm.Call("Faults.spinners", 3*runtime.NumCPU()) }},
		{[]string{"JVMThrottled"}, nil, func(t *testing.T, jvm *harness.JVM) {
			quota := harness.NewCgroup(t)
			quota.SetQuota(0.2)
			quota.Add(jvm.PID)
			jvm.Call("Faults.spinners", 1)
		}},
		{[]string{"JVMThreadChurn"}, nil, func(_ *testing.T, jvm *harness.JVM) { jvm.Send("Faults.churn", "job-", 1_000_000, 500) }},
		{[]string{"JVMNonGCPauses"}, nil, func(_ *testing.T, jvm *harness.JVM) { jvm.Send("Faults.threadDumps", 1_000_000, 0) }},
		{[]string{"JVMGCOverhead", "JVMHeapNearLimit"}, []string{"-XX:+UseSerialGC", "-Xmx128m", "-Xmn8m"}, func(_ *testing.T, jvm *harness.JVM) {
			jvm.Call("Faults.retain", 110)
			jvm.Send("Faults.collect", 1_000_000, 50)
		}},
		{[]string{"JVMHeapGrowth"}, []string{"-XX:+UseSerialGC", "-Xmx128m", "-Xmn8m"}, func(_ *testing.T, jvm *harness.JVM) {
			jvm.Call("Faults.retain", 60)
			jvm.Send("Pressure.leak", 100, 500_000, 100)
		}},
		{[]string{"JVMDirectMemory"}, []string{"-XX:MaxDirectMemorySize=20m"}, func(_ *testing.T, jvm *harness.JVM) { jvm.Call("Pressure.keepDirect", 19, 1<<20) }},
		{[]string{"JVMMemoryLimit"}, []string{"-XX:MaxDirectMemorySize=1g"}, func(t *testing.T, jvm *harness.JVM) {
			// What the JVM touched before it is moved stays charged to its old cgroup.
			cgroup := harness.NewCgroup(t)
			cgroup.SetMemoryLimit(400 << 20)
			cgroup.Add(jvm.PID)
			jvm.Call("Pressure.keepDirect", 365, 1<<20)
		}},
		{[]string{"JVMOutOfMemory"}, harness.TinyFlags, func(_ *testing.T, jvm *harness.JVM) { jvm.Call("Deaths.fillHeap", "greedy") }},
		{[]string{"JVMDeadlock", "JVMLockContention", "JVMThreadPoolExhausted"}, nil, func(_ *testing.T, jvm *harness.JVM) {
			jvm.Call("Waits.deadlocks")
			jvm.Call("Jams.downstream")
		}},
		{[]string{"JVMStopped", "JVMFinding"}, harness.TinyFlags, func(_ *testing.T, jvm *harness.JVM) { jvm.Signal(syscall.SIGSTOP) }},
		{[]string{"JVMCodeCacheFull"}, harness.SmallCodeCacheFlags, func(_ *testing.T, jvm *harness.JVM) { jvm.Call("Deaths.fillCodeCache") }},
		{[]string{"JVMAllocationStalls"}, harness.TinyFlags, func(_ *testing.T, jvm *harness.JVM) { jvm.Send("Stalls.besideCriticalSections", 1_000_000) }},
		{[]string{"JVMStuckInPause", "JVMLongPauses", "JVMSlowSafepoints"}, harness.FaultFlags(), func(_ *testing.T, jvm *harness.JVM) {
			jvm.Favour()
			jvm.Call("Faults.countedLoop", 4500, 0)
			jvm.Send("Faults.threadDumps", 1_000_000, 0)
		}},
	}
}

// TestExportersAlertsAndDashboard gives each alert a real cause.
func TestExportersAlertsAndDashboard(t *testing.T) {
	ns, jdk, alerts, p := harness.NewNamespace(t), harness.DefaultJDK(t), alertExpressions(t), startPrometheus(t)
	calm := jdk.Start(t, harness.Options{Namespace: ns})
	e := scrape.Start(t, ns, scrape.Command(t))
	p.scrape(e, false)
	p.await(fmt.Sprintf(`count_over_time(jvmsight_pauses_total{pid="%d"}[1m]) > 8`, calm.OwnPID))
	for name, expr := range alerts {
		if found := p.query(expr); found != nil {
			t.Errorf("%s holds for an idle JVM: %v", name, found)
		}
	}

	fire := func(t *testing.T, name, only string) {
		t.Helper()
		server := *p
		server.t = t
		server.await("(" + alerts[name] + ")" + only)
		delete(alerts, name)
	}
	about := func(jvm *harness.JVM) string {
		return fmt.Sprintf(` and on (pid) jvmsight_jvm_info{pid="%d"}`, jvm.OwnPID)
	}
	for _, fault := range alertFaults() {
		t.Run(fault.alerts[0], func(t *testing.T) {
			jvm := jdk.Start(t, harness.Options{Namespace: ns, Flags: fault.flags})
			e.Sampled(jvm.OwnPID)
			fault.plant(t, jvm)
			for _, name := range fault.alerts {
				fire(t, name, about(jvm))
			}
		})
	}

	// Each scene's JVM was killed at its end.
	fire(t, "JVMDied", ` and on () jvmsight_exits_total{reason="signal",orderly="false"} > 0`)

	calm.Call("Faults.collect", 3, 0)
	var blindOnly []string
	for _, query := range dashboardQueries(t) {
		if strings.Contains(query, "jvmsight_capability_unavailable") {
			blindOnly = append(blindOnly, query)
		} else {
			// Some series exist only during a fault, whose JVM has ended by now.
			p.await("last_over_time((" + query + ")[20m:250ms])")
		}
	}
	t.Log(len(dashboardQueries(t)), "dashboard queries")

	// The ring buffer overflows while jvmsight is stopped.
	calm.Favour()
	e.Signal(syscall.SIGSTOP)
	calm.Call("Faults.threadDumps", 40_000, 0)
	fire(t, "JvmsightDown", "")
	e.Signal(syscall.SIGCONT)
	p.await(`jvmsight_lost_events_total > 0`)
	alerts["JvmsightLosesEvents"] = strings.ReplaceAll(alerts["JvmsightLosesEvents"], testWindow, "[1m]")
	fire(t, "JvmsightLosesEvents", about(calm))

	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	blind := scrape.Start(t, ns, scrape.Command(t, "-p", strconv.Itoa(calm.OwnPID), "--no-probes", "--otlp-endpoint", refuser.URL, "--otlp-interval", "100ms"))
	p.scrape(blind, false)
	fire(t, "JvmsightCannotSeePauses", about(calm))
	fire(t, "JvmsightPushFailing", "")
	for _, query := range blindOnly {
		p.await(query)
	}
	for name := range alerts {
		t.Errorf("nothing triggered %s", name)
	}
}
