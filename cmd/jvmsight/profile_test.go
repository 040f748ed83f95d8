package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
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
