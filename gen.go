// Package jvmsight holds the command that compiles the BPF programs. The results
// are committed, so that building jvmsight needs only Go.
package jvmsight

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -go-package kernel -output-dir internal/kernel -output-stem bpf BPF bpf/jvmsight.c -- -Wall -Werror -mcpu=v2 -Iheaders
