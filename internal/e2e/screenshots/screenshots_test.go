package screenshots

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/browser"
)

// scene is a JVM with something planted in it.
type scene struct {
	flags []string
	plant func(*testing.T, *harness.JVM)
	// shows is what top must have on its screen.
	shows string
}

// shoot watches a scene for a number of samples, and saves pictures of top and of
// the report in a directory of build/screenshots.
func (s scene) shoot(t *testing.T, name, interval string, samples, w, h int, theme terminalTheme) {
	dir := harness.InCheckout("build/screenshots/" + name)
	harness.Must(t, os.MkdirAll(dir, 0o755))
	ns := harness.NewNamespace(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: append([]string{"-Xmx256m"}, s.flags...), Namespace: ns})
	term := harness.NewTerminal(t, ns, w, h)
	term.Run("jvmsight top -i %s -p %d", interval, jvm.OwnPID)
	watch := jvm.Watch("-i", interval)
	for i := range samples {
		if i == samples/5 {
			s.plant(t, jvm)
		}
		watch.NextSample(jvm.OwnPID)
	}
	term.Await(s.shows)
	screen := term.Styled()
	watch.Stop()
	jvm.Signal(syscall.SIGKILL)

	b := browser.New(t)
	photograph(t, b, screen, w, h, theme, filepath.Join(dir, "top.png"))
	b.Open(browser.WritePage(t, watch.Stdout.All()), 1280, 1076)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "report.png"), browser.Do(b, chromedp.CaptureScreenshot()), 0o644))
}

func calling(method string, args ...any) func(*testing.T, *harness.JVM) {
	return func(_ *testing.T, jvm *harness.JVM) { jvm.Send(method, args...) }
}

// TestScreenshots takes the pictures in the documentation.
func TestScreenshots(t *testing.T) {
	scene{harness.FaultFlags(), calling("Faults.plant"), "SLOW SAFEPOINT"}.shoot(t, "docs", "1s", 42, 132, 40, darkTerminal)
}

// TestPicturesOfEachFault takes pictures to look at after a change to a view. It
// uses the smallest usual terminal, with a light theme.
func TestPicturesOfEachFault(t *testing.T) {
	full := []string{"-XX:+UseSerialGC", "-Xmx128m", "-Xmn12m"}
	for name, s := range map[string]scene{
		"healthy":    {nil, calling("Faults.workers", false, false), "Nothing stands out"},
		"hot":        {nil, calling("Faults.workers", true, false), "HOT THREAD"},
		"allocating": {nil, calling("Faults.workers", false, true), "ALLOCATING THREAD"},
		"planted":    {harness.FaultFlags(), calling("Faults.plant"), "SLOW SAFEPOINT"},
		"dumps":      {nil, calling("Faults.threadDumps", 10_000, 30), "NON-GC PAUSES"},
		"explicit":   {nil, calling("Faults.collect", 1000, 200), "EXPLICIT GC"},
		"churn":      {nil, calling("Faults.churn", "request-", 1_000_000, 500), "THREAD CHURN"},
		"classes":    {nil, calling("Faults.leakClasses", 1000), "CLASS GROWTH"},
		"heap": {full, func(_ *testing.T, jvm *harness.JVM) {
			jvm.Call("Faults.retain", 113)
			jvm.Send("Faults.thrash", 60_000)
		}, "HEAP NEAR LIMIT"},
		"throttled": {nil, func(t *testing.T, jvm *harness.JVM) {
			jvm.Call("Faults.workers", true, true)
			quota := harness.NewCgroup(t)
			quota.SetQuota(0.2)
			quota.Add(jvm.PID)
		}, "THROTTLED"},
		"starved": {nil, func(t *testing.T, jvm *harness.JVM) {
			jvm.Call("Faults.spinners", 2)
			harness.DefaultJDK(t).Start(t, harness.Options{}).Call("Faults.spinners", 3*runtime.NumCPU())
		}, "CPU STARVED"},
	} {
		t.Run(name, func(t *testing.T) { s.shoot(t, name, "400ms", 20, 80, 24, lightTerminal) })
	}
}
