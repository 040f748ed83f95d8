package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/view/profile"
	"jvmsight/internal/view/viewtest"
)

func TestReportWritesProfiles(t *testing.T) {
	stacks := string(recordtest.Encode(t, []record.Record{viewtest.Header(), viewtest.Profile(7, viewtest.ShopStacks()...)}))
	dir := t.TempDir()
	for name, start := range map[string]string{"a.HTML": "<!doctype", "a.pprof": "\x1f\x8b", "a.pb.gz": "\x1f\x8b", "a.collapsed": "Shop.main;", "a.jfr": "FLR"} {
		path := filepath.Join(dir, name)
		for _, step := range []struct {
			input, flag string
			status      int
			says        string
		}{
			{stacks, "--threads=false", 0, "100 samples"},
			{stacks, "--threads=false", 1, "add --force"},
			{stacks, "--force", 0, "wrote " + path},
			{"no recording", "--force", 1, "not a jvmsight header"},
		} {
			got := jvmsight(step.input, "report", "-", "--profile", path, step.flag)
			content, _ := os.ReadFile(path)
			if got.status != step.status || !strings.Contains(got.stderr, step.says) || !strings.HasPrefix(string(content), start) {
				t.Errorf("%s %s: %+v, and the file starts %.20q", name, step.flag, got, content)
			}
		}
	}
	if got := jvmsight(stacks, "report", "-", "--profile", "-"); !strings.Contains(got.stdout, "60%  Shop.price") {
		t.Errorf("%+v", got)
	}
}

func TestProfileRefusals(t *testing.T) {
	dir := t.TempDir()
	report := "report " + recording + " "
	for line, want := range map[string]string{
		report + "--profile " + dir + "/a.html":                            "holds no stacks",
		report + "--profile " + dir + "/gone/a.html":                       "create its directory",
		report + "--profile a.svg":                                         "end the file's name in .html",
		report + "--profile a.html --json":                                 "leave out --json",
		"profile -o flame.svg":                                             "end the file's name in .html",
		"record -o " + dir + "/a.pb.gz":                                    "use jvmsight profile -o",
		"profile --stack-rate 0":                                           "at least 1",
		"stat --stack-rate 1001":                                           "from 0 (none) to 1000",
		"record --stack-rate -1":                                           "from 0 (none) to 1000",
		"serve --profiles --listen off --otlp-endpoint http://127.0.0.1:1": "--profiles is for the server",
		report + "--threads":                                               "add --profile",
		report + "--profile - -e cycles":                                   `no event is called "cycles"; use cpu`,
	} {
		if got := jvmsight("", strings.Fields(line)...); got.status == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", line, got)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestProfileEndsWhenItsJVMsCannotBeSampled(t *testing.T) {
	var stderr strings.Builder
	target := &profileTarget{path: filepath.Join(t.TempDir(), "a.html"), Options: profile.Options{Event: profile.CPU, Format: profile.HTML}}
	ctx, abort := context.WithCancel(t.Context())
	defer abort()
	live := &liveProfile{in: &invocation{stderr: &stderr}, target: target, profile: profile.New(target.Options), watch: &watch{}, abort: abort, failed: map[int]bool{}}
	live.watch.config.PIDs = []int{1, 2}
	out, err := live.open()
	for i, pid := range []int{1, 1, 2} {
		err = errors.Join(err, out.Write(&record.JVM{Meta: record.Meta{PID: pid}, Unavailable: map[record.Capability]string{record.CapStacks: "no perf events"}}))
		if ended := ctx.Err() != nil; ended != (i == 2) || err != nil {
			t.Fatalf("after record %d: ended %v, %v", i, ended, err)
		}
	}
	err = out.Close()
	if _, statErr := os.Stat(target.path); fmt.Sprint(err) != "no profile: no perf events" || statErr == nil || stderr.String() != "jvmsight: pid 1: no perf events\n" {
		t.Errorf("%v, %v, %q", err, statErr, stderr.String())
	}
}
