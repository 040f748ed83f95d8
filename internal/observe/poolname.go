package observe

import (
	"regexp"
	"strings"
)

var (
	uuid   = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	word   = regexp.MustCompile(`[[:alnum:]]+`)
	digits = regexp.MustCompile(`[0-9]+`)
)

// poolName folds the numbers and ids in a thread's name to "*".
func poolName(name string) string {
	if name == "" {
		return "(unnamed)"
	}
	if len(name) >= 36 {
		name = uuid.ReplaceAllLiteralString(name, "*")
	}
	return word.ReplaceAllStringFunc(name, foldWord)
}

func foldWord(w string) string {
	runs := digits.FindAllStringIndex(w, 3)
	hex := strings.Trim(strings.TrimPrefix(w, "0x"), "0123456789abcdefABCDEF") == ""
	switch {
	case hex && (len(w) >= 8 || len(w) >= 4 && len(runs) > 0), len(w) >= 6 && len(runs) > 1:
		return "*"
	case len(runs) == 1 && runs[0][0] > 0 && runs[0][1]-runs[0][0] == 1 && (runs[0][1] < len(w) || w == "G1" || w == "C1" || w == "C2"):
		return w // Part of a name, such as log4j.
	}
	return digits.ReplaceAllLiteralString(w, "*")
}
