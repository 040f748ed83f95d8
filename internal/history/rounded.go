package history

import (
	"math"

	"jvmsight/internal/record"
)

// rounded returns a copy of a sample without the digits that are noise, and that would take
// much of an idle JVM's history. Nothing that is added up is rounded.
func rounded(s *record.Sample) *record.Sample {
	short := *s
	for _, load := range []**float64{&short.CPU.ProcessLoad, &short.CPU.HostLoad, &short.CPU.SystemLoad} {
		if *load != nil {
			*load = new(math.Round(**load*1e4) / 1e4)
		}
	}
	if s.Memory != nil {
		short.Memory = new(*s.Memory)
		for _, size := range []**int64{&short.Memory.HostFreeBytes, &short.Memory.HostAvailableBytes} {
			if *size != nil {
				*size = new(**size >> 20 << 20)
			}
		}
	}
	return &short
}
