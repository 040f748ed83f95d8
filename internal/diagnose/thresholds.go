package diagnose

import "time"

// MinPeriod is the shortest period to which thresholds are applied.
const MinPeriod = 500 * time.Millisecond

// Shares are of the period unless the name says otherwise.
const (
	// maxPerKind bounds the findings of one kind.
	maxPerKind = 3

	slowArrival          = 20 * time.Millisecond
	slowArrivalShare     = 0.02
	unexplainedSyncShare = 0.10
	verySlowArrival      = 200 * time.Millisecond

	nonGCShare      = 0.02
	nonGCLong       = 200 * time.Millisecond
	threadDumpCount = 10
	threadDumpRate  = 1.0 // a second

	explicitGCShare = 0.01
	explicitGCLong  = 100 * time.Millisecond
	explicitGCCount = 3

	gcPauseShare = 0.10
	gcCPUCores   = 0.25
	gcShareOfCPU = 0.50
	// gcCPUHarm weighs the GC threads' share of the CPU against a share of time in pauses.
	gcCPUHarm          = 0.4
	longFullGC         = time.Second
	smallEdenShare     = 0.10 // of the heap
	criticalPauseShare = 0.50
	thrashingShare     = 0.25 // paused for a heap that is full

	startingAge     = 2 * time.Minute
	startingGCShare = 0.25

	// These are shares of a limit on memory.
	notableGrowth     = 0.10
	heapHalfShare     = 0.50
	heapTightShare    = 0.70
	heapFullShare     = 0.85
	heapCriticalShare = 0.95
	directPeakShare   = 0.70
	directFullShare   = 0.90
	cgroupFullShare   = 0.90

	enoughYoung      = 3 // fewer young collections do not say how full the heap is
	leastUncollected = 2 * time.Second
	lastingGrowth    = time.Minute
	criticalTimeLeft = 5 * time.Minute
	warningTimeLeft  = 24 * time.Hour
	manyThreads      = 100

	throttledShare = 0.05

	starvedCores     = 0.25
	idleCores        = 0.01
	starvedOfCPU     = 0.50
	starvedHarm      = 0.25
	starvedOwnLoad   = 0.75
	starvedNeighbour = 0.25 // cores that other processes used

	hotCores        = 0.50
	neverRestsShare = 0.90
	hotOverPeer     = 3.0
	hotOfOthers     = 0.25
	hotWaitCredit   = 3 // waiting counts towards hotCores, up to this many times the CPU time

	spotSamples    = 5                       // fewer do not say where a thread was
	hotCodePeriod  = 1500 * time.Millisecond // anything shorter may be a burst
	hotCodeSamples = 20
	hotCodeShare   = 0.50 // of the JVM's samples
	mostCores      = 0.75 // of those that the JVM may use
	hotCodeThreads = 4    // so many stuck threads matter even with cores to spare
	loneShare      = 0.75 // of the samples under a method, in one thread
	restlessShare  = 0.60 // running or waiting for a CPU
	stuckShare     = 0.95 // of the samples of restless threads

	allocationRate     = 50 << 20 // bytes a second
	allocationShare    = 0.50     // of the JVM's
	allocationOverPeer = 3.0

	churnRate  = 50.0 // threads a second
	churnCount = 200

	classGrowthCount  = 1000
	classGrowthShare  = 0.80
	classGrowthPeriod = 3 * time.Second
)
