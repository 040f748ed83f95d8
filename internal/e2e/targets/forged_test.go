package targets

import (
	"bytes"
	"fmt"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
)

func TestForgedLibraryHarmsNoOtherJVM(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	library := []byte(harness.FileText(t, jdk.Library))
	var impostors []int
	// The whole library is mapped but never relocated or run, so its tables are nonsense.
	for _, content := range [][]byte{library, library[:len(library)/2], bytes.Repeat([]byte("not ELF "), 1024)} {
		impostors = append(impostors, harness.MapAsLibjvm(t, ns, content))
	}
	options := harness.LoggedOptions(jdk)
	options.Namespace = ns
	jvm := jdk.Start(t, options)
	watch := ns.Watch(t, "--events", "pause,gc,class", "-i", "100ms")
	trial.ExerciseTogether(t, watch, map[int]*harness.JVM{jvm.OwnPID: jvm})[0].CheckExercise(t)
	for _, pid := range impostors {
		if own := watch.Records.Of(pid); len(own) == 0 {
			check.Text(t, watch.Stderr.All(), fmt.Sprintf("pid %d", pid))
		} else if len(own.JVM(t, pid).Unavailable) == 0 {
			t.Errorf("nothing is unavailable of a forged library: %+v", own.JVM(t, pid))
		}
	}
}
