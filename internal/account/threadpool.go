package account

import (
	"regexp"
	"strings"
)

var uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)

// threadPoolName folds the numbers and ids in a thread's name to "*".
func threadPoolName(name string) string {
	if name == "" {
		return "(unnamed)"
	}
	if len(name) >= 36 && strings.Count(name, "-") >= 4 {
		name = uuid.ReplaceAllLiteralString(name, "*")
	}
	return replaceRuns(name, func(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }, foldWord)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// replaceRuns replaces each longest run of bytes that are in a class.
func replaceRuns(s string, in func(byte) bool, replace func(string) string) string {
	var out strings.Builder
	for len(s) > 0 {
		n := 1
		for n < len(s) && in(s[n]) == in(s[0]) {
			n++
		}
		if in(s[0]) {
			out.WriteString(replace(s[:n]))
		} else {
			out.WriteString(s[:n])
		}
		s = s[n:]
	}
	return out.String()
}

func foldWord(w string) string {
	folded := replaceRuns(w, isDigit, func(string) string { return "*" })
	numbers := strings.Count(folded, "*")
	hex := strings.Trim(strings.TrimPrefix(w, "0x"), "0123456789abcdefABCDEF") == ""
	switch {
	case hex && (len(w) >= 8 || len(w) >= 4 && numbers > 0), len(w) >= 6 && numbers > 1:
		return "*"
	case numbers == 1 && len(folded) == len(w) && !isDigit(w[0]) && !isDigit(w[len(w)-1]), w == "G1", w == "C1", w == "C2":
		return w // Part of a name, such as log4j.
	}
	return folded
}
