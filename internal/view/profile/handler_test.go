package profile

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	pprof "github.com/google/pprof/profile"

	"jvmsight/internal/record"
	"jvmsight/internal/view/viewtest"
)

// Made-up JVMs, by how they take being sampled.
const (
	busyPID = iota + 1
	otherPID
	refusingPID
	stuckPID
)

// twoBusy returns a Handler of those JVMs. As its sampling stops, a busy one gives a sample from
// before the request and ten from within it.
func twoBusy(t *testing.T) (h *Handler, stopped chan int) {
	stopped = make(chan int, 100)
	h = NewHandler(func(pid int) (func(), error) {
		if pid == refusingPID {
			return nil, errors.New("no perf events")
		}
		early, inside := viewtest.Stack(1, "main", "Shop.early"), viewtest.Stack(10, "main", "Shop.price")
		early.Time, inside.Time = time.Now().Add(-time.Hour), time.Now()
		return func() {
			stopped <- pid
			last := viewtest.Profile(pid, early, inside)
			last.Time = time.Now()
			if pid != stuckPID {
				must(t, h.Write(last))
			}
		}, nil
	})
	for pid := busyPID; pid <= stuckPID; pid++ {
		must(t, h.Write(named(pid, "shop.jar")))
	}
	return h, stopped
}

func get(ctx context.Context, h *Handler, query string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, Route+"?"+query, nil))
	return response
}

func TestPulls(t *testing.T) {
	for query, want := range map[string]struct {
		pids string
		took time.Duration
	}{
		"pid=1":             {"1", 30 * time.Second},
		"pid=2&seconds=0.5": {"2", 500 * time.Millisecond},
		"seconds=10":        {"12", 10*time.Second + lastRecordWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			h, _ := twoBusy(t)
			start := time.Now()
			parsed, err := pprof.Parse(get(t.Context(), h, query).Body)
			must(t, err)
			if len(parsed.Sample) != len(want.pids) || time.Since(start) != want.took || parsed.TimeNanos != start.UnixNano() {
				t.Fatalf("%s took %v: %v", query, time.Since(start), parsed)
			}
			for _, s := range parsed.Sample {
				if s.Value[0] != 10 || !strings.Contains(want.pids, s.Label["pid"][0]) {
					t.Errorf("%s: %v", query, parsed)
				}
			}
		})
	}
}

func TestRefusedPulls(t *testing.T) {
	h, _ := twoBusy(t)
	for query, want := range map[string]int{"seconds=301": 400, "seconds=0": 400, "seconds=NaN": 400, "seconds=x": 400, "pid=": 400, "pid=-1": 400, "pid=99": 404, "pid=3": 503} {
		if got := get(t.Context(), h, query); got.Code != want {
			t.Errorf("%s: %d %s", query, got.Code, got.Body)
		}
	}
}

func TestLateSamplesAreNotTakenForAnIdleJVM(t *testing.T) {
	for late, want := range map[time.Duration]int{0: http.StatusOK, 2 * lastRecordWait: http.StatusServiceUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			h := NewHandler(func(int) (func(), error) { return func() { time.Sleep(late) }, nil })
			must(t, h.Write(named(busyPID, "shop.jar")))
			if got := get(t.Context(), h, "seconds=1"); got.Code != want {
				t.Errorf("%v late: %d %q", late, got.Code, got.Body)
			}
			time.Sleep(late)
		})
	}
}

func TestPullsAreBoundedAndEndWithTheirClientOrJVM(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, stopped := twoBusy(t)
		ctx, hangUp := context.WithCancel(t.Context())
		for range maxPulls {
			go get(ctx, h, "pid=1")
		}
		synctest.Wait()
		if got := get(t.Context(), h, "pid=1"); got.Code != http.StatusTooManyRequests {
			t.Errorf("one too many: %d", got.Code)
		}
		hangUp()
		synctest.Wait()
		if len(stopped) != maxPulls {
			t.Errorf("%d of the samplings stopped", len(stopped))
		}
		start := time.Now()
		time.AfterFunc(time.Second, func() { must(t, h.Write(&record.Summary{Meta: record.Meta{Type: record.TypeSummary, PID: 1}})) })
		if got := get(t.Context(), h, "pid=1"); got.Code != http.StatusOK || time.Since(start) != time.Second {
			t.Errorf("a JVM that ended: %d after %v", got.Code, time.Since(start))
		}
	})
}

func TestGoToolPprofPulls(t *testing.T) {
	h, _ := twoBusy(t)
	server := httptest.NewServer(h)
	defer server.Close()
	for query, want := range map[string]string{"?seconds=1&pid=1": "100ms 100% Shop.price", "?seconds=1&pid=3": "Service Unavailable - no perf events"} {
		if got := goToolPprof(t, "-top", server.URL+Route+query); !strings.Contains(got, want) {
			t.Errorf("%s: %s", query, got)
		}
	}
}
