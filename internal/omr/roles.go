package omr

import (
	"strings"

	"jvmsight/internal/record"
)

// roles has the starts of the names that OpenJ9 gives its own threads, within
// the 15 bytes that the kernel keeps. Earlier releases said Slave and master.
var roles = map[record.Role][]string{
	record.RoleGC:  {"GC Worker", "GC Slave", "GC Alarm", "Concurrent Mark", "Dedicated GC Ma"},
	record.RoleJIT: {"JIT ", "JIT-", "IProfiler"},
	record.RoleVM:  {"Signal Reporter", "Finalizer ma", "Attach API ", "VM Runtime Stat", "JFR sampler"},
}

func role(comm string) record.Role {
	for role, prefixes := range roles {
		for _, prefix := range prefixes {
			if strings.HasPrefix(comm, prefix) {
				return role
			}
		}
	}
	return record.RoleApplication
}
