package account

import (
	"regexp"
	"strings"
)

var (
	uuid = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// connector starts the names of a Tomcat connector's threads with its protocol, address and port.
	connector = regexp.MustCompile(`^(https?|ajp)-((jsse|openssl|opensslffm)-)?(nio2?|bio|apr)-([[:xdigit:].:]+-)?(auto-)?\d{1,5}-`)
	// product is a name such as log4j2, i18n or c3p0, and short one such as s3, ec2 or G1.
	product = regexp.MustCompile(`^[A-Za-z]+(\d[A-Za-z]+|\d\d[a-z]|\d[A-Za-z]\d)$`)
	short   = regexp.MustCompile(`^[A-Za-z]{1,2}\d$`)
	// versioned is a name such as http2 or sha256, or else a worker's number.
	versioned = regexp.MustCompile(`^[A-Za-z]+\d{1,3}$`)
	// readable is what a random id seldom has.
	readable = regexp.MustCompile(`[A-Za-z][a-z]{4}`)
)

// ThreadPoolName folds the numbers and ids in a thread's name to "*".
func ThreadPoolName(name string) string {
	if name == "" {
		return "(unnamed)"
	}
	if len(name) >= 36 && strings.Count(name, "-") >= 4 {
		name = uuid.ReplaceAllLiteralString(name, "*")
	}
	kept := connector.FindString(name)
	return kept + replaceRuns(name[len(kept):], func(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' }, foldWord)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// replaceRuns replaces each longest run of bytes that are in a class. replace also gets what follows the run.
func replaceRuns(s string, in func(byte) bool, replace func(run, rest string) string) string {
	var out strings.Builder
	for len(s) > 0 {
		n := 1
		for n < len(s) && in(s[n]) == in(s[0]) {
			n++
		}
		if in(s[0]) {
			out.WriteString(replace(s[:n], s[n:]))
		} else {
			out.WriteString(s[:n])
		}
		s = s[n:]
	}
	return out.String()
}

func foldWord(w, rest string) string {
	const digits = "0123456789"
	numbers := len(strings.FieldsFunc(w, func(r rune) bool { return !isDigit(byte(r)) }))
	hex := strings.Trim(strings.TrimPrefix(w, "0x"), digits+"abcdefABCDEF") == ""
	switch {
	case hex && (len(w) >= 8 || len(w) >= 4 && numbers > 0):
		return "*"
	case numbers == 0, product.MatchString(w), rest != "" && short.MatchString(w), w == "C1", w == "C2":
		return w
	case strings.ContainsAny(rest, digits) && versioned.MatchString(w): // The thread's own number comes later.
		return w
	case len(w) >= 6 && numbers > 1 && !readable.MatchString(w):
		return "*"
	}
	return replaceRuns(w, isDigit, func(number, letters string) string {
		if len(number) == 1 && letters != "" && len(number)+len(letters) < len(w) {
			return number // It is inside the word.
		}
		return "*"
	})
}
