// Package jvmsight holds the command that compiles the BPF programs. The results
// are committed, so that building jvmsight needs only Go.
package jvmsight

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -go-package kernel -output-dir internal/kernel -no-global-types -type shared_state -type thread -type ran_entry -type site -type site_key -type event_kind -type site_kind -type probe_group -type counter_index -type baseline -type process_ids -type candidate_event -type pause_event -type collection_event -type stat_event -type pool_event -type class_event -type name_event -type compile_event -type event -type text -type pause -type pause_totals -type jvm -type hotspot_layout -type operand -type usage -type gc_stat -output-stem bpf BPF bpf/jvmsight.c -- -Wall -Werror -mcpu=v2 -Iheaders
