package manual

import (
	"fmt"
	"strings"
)

// Bash gives completions that need nothing of the package bash-completion.
func Bash(p Program) string {
	var cases strings.Builder
	for _, c := range p.Commands {
		var flags []string
		for _, f := range c.Flags {
			flags = append(flags, "--"+f.Name)
			if f.Value != "" {
				fmt.Fprintf(&cases, "\t%s:%s) %s ;;\n", c.Name, strings.Join(f.spellings(), " | "+c.Name+":"), bashOffer(f.offer(), f.Choices))
			}
		}
		fmt.Fprintf(&cases, "\t%s:*)\n\t\tif [[ $word == -* ]]; then words='%s --help'; else %s; fi\n\t\t;;\n", c.Name, strings.Join(flags, " "), bashOffer(c.offer(), nil))
	}
	return fmt.Sprintf(bashScript, p.names(), cases.String())
}

func bashOffer(o offer, words []string) string {
	return map[offer]string{
		nothing: "return", choices: "words='" + strings.Join(words, " ") + "'", files: "kind='file'", directories: "kind=directory", pids: "words=$(" + listPIDs + " 2>/dev/null)",
	}[o]
}

const bashScript = `# bash completion for jvmsight
_jvmsight() {
	local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} words='' kind=''
	COMPREPLY=()
	# bash splits --flag=value into three words.
	if [[ $word == = ]]; then word=''; elif [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
	if ((COMP_CWORD == 1)); then command=help; fi
	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then command=--; fi
	case $command:$previous in
	help:*) words='%s help --help --version' ;;
	--:--) kind='command' ;;
	--:*) kind='file' ;;
%s	esac
	if [[ $kind ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -A "$kind" -- "$word")
	else
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
	fi
}
complete -F _jvmsight jvmsight
`

// Zsh gives the file _jvmsight, which can also be sourced.
func Zsh(p Program) string {
	var commands, cases strings.Builder
	for _, c := range p.Commands {
		commands.WriteString("\t\t" + quote(c.Name+":"+c.Summary) + "\n")
		cases.WriteString("\t" + c.Name + ")\n\t\t_arguments '--help[describe the command]' \\\n")
		for _, f := range c.Flags {
			for _, spelling := range f.spellings() {
				cases.WriteString("\t\t\t" + quote(zshFlag(spelling, f)) + " \\\n")
			}
		}
		cases.WriteString("\t\t\t" + quote("*:operand:"+zshOffer(c.offer(), nil)) + "\n\t\t;;\n")
	}
	return fmt.Sprintf(zshScript, commands.String(), cases.String(), listPIDs)
}

func zshFlag(spelling string, f Flag) string {
	help := "[" + strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`).Replace(f.Help) + "]"
	if f.Value == "" {
		return spelling + help
	}
	joint := "+"
	if strings.HasPrefix(spelling, "--") {
		joint = "="
	}
	return "*" + spelling + joint + help + ":" + f.Value + ":" + zshOffer(f.offer(), f.Choices)
}

func zshOffer(o offer, words []string) string {
	return map[offer]string{nothing: " ", choices: "(" + strings.Join(words, " ") + ")", files: "_files", directories: "_files -/", pids: "_jvmsight_pids"}[o]
}

const zshScript = `#compdef jvmsight
_jvmsight_pids() { compadd "$@" -- $(%[3]s 2>/dev/null) }

_jvmsight() {
	local -a commands=(
%[1]s	)
	if ((CURRENT == 2)) || [[ $words[2] == help ]]; then
		_describe command commands
		return
	fi
	local dashes=${words[(i)--]}
	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
%[2]s	esac
}

if [[ $funcstack[1] == _jvmsight ]]; then _jvmsight "$@"; else compdef _jvmsight jvmsight; fi
`

// quote makes one word of a text, for zsh and for fish.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Fish gives the file jvmsight.fish.
func Fish(p Program) string {
	var b strings.Builder
	b.WriteString(fishScript)
	for _, c := range p.Commands {
		fmt.Fprintf(&b, "complete -c jvmsight -n 'test (count (commandline -opc)) = 1; or __jvmsight_in help' -a %s -d %s\n", c.Name, quote(c.Summary))
		start := "complete -c jvmsight -n '__jvmsight_in " + c.Name + "'"
		fmt.Fprintf(&b, "%s %s\n%[1]s -l help -d 'describe the command'\n", start, fishOffer(c.offer(), nil))
		for _, f := range c.Flags {
			b.WriteString(start + " -l " + f.Name)
			if f.Short != "" {
				b.WriteString(" -s " + f.Short)
			}
			if f.Value != "" {
				b.WriteString(" -r " + fishOffer(f.offer(), f.Choices))
			}
			b.WriteString(" -d " + quote(f.Help) + "\n")
		}
	}
	return b.String()
}

func fishOffer(o offer, words []string) string {
	return map[offer]string{
		nothing: "-f", choices: "-f -a " + quote(strings.Join(words, " ")), files: "-F",
		directories: "-f -a '(__fish_complete_directories)'", pids: "-f -a '(" + listPIDs + " 2>/dev/null)'",
	}[o]
}

const fishScript = `# fish completion for jvmsight
function __jvmsight_in
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and not contains -- -- $words
end
complete -c jvmsight -n 'not contains -- -- (commandline -opc)' -f
`
