package serve

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/scrape"
	"jvmsight/internal/testenv"
	"jvmsight/internal/view/profile"
)

func TestGoToolPprofPullsAProfile(t *testing.T) {
	testenv.NeedRoot(t)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	harness.Must(t, err)
	config := filepath.Join(t.TempDir(), "web.yml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, "basic_auth_users: {me: %q}", hash), 0o600))
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	defer jvm.Signal(syscall.SIGKILL)
	e := scrape.Start(t, nil, scrape.Command(t, "-p", strconv.Itoa(jvm.PID), "--profiles", "--web-config", config))
	status, _ := scrape.Get(t, "http://"+e.Address+profile.Route)
	check.Equal(t, "the status without a password", status, http.StatusUnauthorized)

	e.Address = "me:right@" + e.Address
	e.Sampled(jvm.PID)
	jvm.Send("Crew.burn", "burner", 600_000)
	t.Setenv("PPROF_TMPDIR", t.TempDir())
	top := harness.Exec(t, "go", "tool", "pprof", "-top", "http://"+e.Address+profile.Route+"?seconds=1")
	if !regexp.MustCompile(`(?s)Type: cpu.*Duration: 1s.* ([5-9]\d\.\d\d|100)% +Crew\.spin\n`).MatchString(top) {
		t.Error(top)
	}
}
