package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/testenv"
)

// withManual runs a tool in a directory that has "manual", a recording, a directory, and a pgrep that finds pid 4242.
func withManual(t *testing.T, format, tool string, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	files := map[string]string{"manual": jvmsight("", "manual", format).stdout, "night.jsonl": "", "nights/pgrep": "#!/bin/sh\necho 4242\n"}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command(testenv.NeedTool(t, tool), args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + dir + "/nights:" + os.Getenv("PATH"), "HOME=" + dir + "/nights", "TERM=dumb"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", tool, err, out)
	}
	return string(out)
}

func TestManPageHasTheHelp(t *testing.T) {
	// The page has no date, so that a build can be repeated.
	for line := range strings.Lines(withManual(t, "man", "sh", "-c", testenv.NeedTool(t, "mandoc")+" -T lint -W warning manual || true")) {
		if !strings.Contains(line, "missing date") {
			t.Error(line)
		}
	}
	overstruck := regexp.MustCompile(".\b")
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	page := squeeze(overstruck.ReplaceAllString(withManual(t, "man", "mandoc", "-T", "ascii", "manual"), ""))
	headings := strings.NewReplacer("Usage:", "", "\nFlags:", "", "\nExamples:", "")
	for _, c := range commands {
		if help := jvmsight("", c.name, "--help").stdout; !strings.Contains(page, squeeze(headings.Replace(help))) {
			t.Errorf("the man page lacks some of\n%s", help)
		}
	}
}

// Each script prints a line of what its shell offers after each of its arguments.
var completers = map[string][]string{
	"bash": {"-c", `source ./manual
		for line; do
			read -ra COMP_WORDS <<<"${line//=/ = }"
			[[ $line == *' ' ]] && COMP_WORDS+=('')
			COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_jvmsight
			echo "${COMPREPLY[*]}"
		done`, "bash"},
	"fish": {"--no-config", "-c", `source ./manual
		for line in $argv
			echo (complete -C $line | string replace -r '\t.*' '' | string replace -r '^--\w+=' '')
		end`},
	// zsh completes only on a terminal. Its compadd is made to log the words that match.
	"zsh": {"-fc", `zmodload zsh/zpty
		print -r -- 'autoload compinit; compinit -uD; source ./manual
			compadd() { local -a found; (( ${@[(I)-[ODA]]} )) || { builtin compadd -O found "$@"; print -rn -- "$found " >>log }; builtin compadd "$@" }
			try() { zle complete-word; print >>log; BUFFER= }
			zle -N try; bindkey "^T" try; print REA""DY' >setup
		zpty shell zsh -fi
		zpty -w shell 'source ./setup'
		zpty -r shell out '*READY*'
		for line; do zpty -wn shell "$line"$'\C-t'; done
		zpty -w shell 'print DO""NE'
		zpty -r shell out '*DONE*'
		zpty -d shell
		cat log`, "zsh"},
}

func TestShellsComplete(t *testing.T) {
	offers := [][2]string{
		{"re", "record report"}, {"help th", "threads"}, {"threads --js", "--json --jstack"}, {"ps --js", "--json"},
		{"profile -e w", "wall"}, {"profile --event=l", "lock"}, {"trace --events co", "compile"}, {"serve --metric-names m", "micrometer"},
		{"stat -p ", "4242"}, {"threads ", "4242"}, {"stat --json 4", "4242"}, {"stat -d ", ""},
		{"report night.", "night.jsonl"}, {"record -o night.", "night.jsonl"}, {"serve --history ni", "nights"}, {"stat -- cat night.", "night.jsonl"},
	}
	for shell, args := range completers {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			for _, offer := range offers {
				args = append(args, "jvmsight "+offer[0])
			}
			lines := strings.Split(withManual(t, shell, shell, args...), "\n")
			if len(lines) != len(offers)+1 {
				t.Fatalf("the shell printed %q", lines)
			}
			for i, offer := range offers {
				words := slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(lines[i], "/", "")))))
				if got := strings.Join(words, " "); got != offer[1] {
					t.Errorf("after %q it offers %q, want %q", offer[0], got, offer[1])
				}
			}
		})
	}
}

func TestOfferedChoicesAreTaken(t *testing.T) {
	for _, c := range commands {
		flags := c.newFlags()
		c.setup(flags)
		for _, f := range describeFlags(flags) {
			for _, choice := range f.Choices {
				if err := flags.Set(f.Name, choice); err != nil {
					t.Errorf("%s: %v", c.name, err)
				}
			}
		}
	}
	if got := jvmsight("", "manual", "csh"); !strings.Contains(got.stderr, "man, bash, zsh or fish") || got.stdout != "" {
		t.Errorf("manual csh gave %+v", got)
	}
}
