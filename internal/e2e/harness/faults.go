package harness

// The names that Faults.java gives its threads and its counted loop.
const (
	WorkerPrefix     = "checkout-service-worker-"
	HotThread        = WorkerPrefix + "7"
	AllocatingThread = WorkerPrefix + "11"
	LateThread       = "report-builder"
	LateMethod       = "Ledger.sum"
	NativeDecoy      = "entropy-reader"
	JavaDecoy        = "price-poller"
	GCRequester      = "cache-cleaner"
	DumpRequester    = "metrics-reporter"
)

// FaultFlags are the flags under which Faults.countedLoop delays safepoints from
// its first round: a collector that leaves counted loops without polls, and
// compilation in the foreground.
func FaultFlags() []string { return []string{"-XX:+UseSerialGC", "-Xmx256m", "-Xbatch"} }

// PlantFaults starts, in a JVM with FaultFlags, 16 workers with HotThread and
// AllocatingThread among them, LateThread, and two thread dumps a second by
// DumpRequester. They go on until Faults.stop is called. It returns the threads'
// tids by name.
func (j *JVM) PlantFaults() map[string]int {
	j.t.Helper()
	return Ask[map[string]int](j, "Faults.plant")
}
