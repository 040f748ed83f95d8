// Package manual writes the man page and the shells' completions from a description of the commands.
package manual

import "strings"

// Program is what --help says of the whole program.
type Program struct {
	Version, About, Examples string
	Commands                 []Command
}

// Command is what --help says of one command.
type Command struct {
	Name, Summary, About, Examples string
	// Operands is what follows the flags, as in "[PID... | -- COMMAND...]".
	Operands string
	Flags    []Flag
}

// Flag is one flag. Its names have no dashes.
type Flag struct {
	Name, Short string
	// Value names what it takes, as in "FILE", and is empty for a switch.
	Value string
	Help  string
	// Choices are the words that it takes, if they are few.
	Choices []string
}

// Formats has the writer of each thing that can be asked for.
var Formats = map[string]func(Program) string{"man": Man, "bash": Bash, "zsh": Zsh, "fish": Fish}

// spellings returns the ways to type the flag, the short one first.
func (f Flag) spellings() []string {
	if f.Short == "" {
		return []string{"--" + f.Name}
	}
	return []string{"-" + f.Short, "--" + f.Name}
}

// offer is what a shell offers for a value.
type offer int

const (
	nothing offer = iota
	choices
	files
	directories
	pids
)

// listPIDs needs no root, and is quick enough for a key press.
const listPIDs = "pgrep -x java"

func (f Flag) offer() offer {
	if len(f.Choices) > 0 {
		return choices
	}
	return map[string]offer{"FILE": files, "OUT": files, "DIR": directories, "PID": pids}[f.Value]
}

func (c Command) offer() offer {
	switch {
	case strings.Contains(c.Operands, "PID"):
		return pids
	case strings.Contains(c.Operands, "FILE"):
		return files
	}
	return nothing
}

func (p Program) names() string {
	var names []string
	for _, c := range p.Commands {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}
