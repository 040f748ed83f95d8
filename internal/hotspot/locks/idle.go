package locks

import (
	"slices"

	"jvmsight/internal/record"
)

// idleDepth is how far from the top of a stack an idle method can be.
const idleDepth = 16

// idleMethods are those in which a worker waits for its next task, unless the application's code is above them.
var idleMethods = map[string]bool{
	"java.util.concurrent.ThreadPoolExecutor.getTask": true,
	"java.util.concurrent.ForkJoinPool.awaitWork":     true,

	"org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask": true,

	"org.eclipse.jetty.util.thread.QueuedThreadPool.idleJobPoll":                       true,
	"org.eclipse.jetty.util.thread.QueuedThreadPool$Runner.idleJobPoll":                true,
	"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.reservedWait": true,
	"org.eclipse.jetty.util.thread.ReservedThreadExecutor$ReservedThread.waitForTask":  true,

	"io.netty.util.concurrent.SingleThreadEventExecutor.takeTask": true,
	"io.netty.channel.nio.NioEventLoop.select":                    true,
	"io.netty.channel.nio.NioIoHandler.select":                    true,
	"io.netty.channel.epoll.Native.epollWait":                     true,

	// The JDK's own.
	"java.lang.ref.ReferenceQueue.remove":                    true,
	"java.lang.ref.NativeReferenceQueue.remove":              true,
	"java.lang.ref.Reference.waitForReferencePendingList":    true,
	"java.lang.ref.Reference.tryHandlePending":               true,
	"java.lang.VirtualThread.takeVirtualThreadListToUnblock": true,
	"java.util.concurrent.DelayScheduler.loop":               true,
	"sun.nio.ch.EPollPoller.poll":                            true,
	"sun.nio.ch.Poller.subPollerLoop":                        true,
	"sun.nio.ch.Poller.updateLoop":                           true,
}

// virtualSleep is in the stack of a virtual thread that has parked in order to sleep.
const virtualSleep = "java.lang.VirtualThread.sleepNanos"

// ApplyStack adds what only a thread's frames show: that it is idle, or that a virtual thread is asleep.
func ApplyStack(t *record.DumpedThread) {
	top := t.Frames[:min(len(t.Frames), idleDepth)]
	idleAt := slices.IndexFunc(top, func(f *record.Frame) bool { return idleMethods[f.Method] })
	t.Idle = idleAt >= 0 && t.State != record.StateBlocked &&
		!slices.ContainsFunc(top[:idleAt], func(f *record.Frame) bool { return f.Origin() == record.OriginApplication })
	// Some releases' ForkJoin workers wait in runWorker itself, but all park on their pool.
	t.Idle = t.Idle || record.Value(t.WaitsFor).Class == "java.util.concurrent.ForkJoinPool"
	if t.Virtual && t.WaitsFor != nil && slices.ContainsFunc(top, func(f *record.Frame) bool { return f.Method == virtualSleep }) {
		t.WaitsFor = &record.Wait{Kind: record.WaitSleep}
	}
}
