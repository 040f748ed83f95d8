package vm

import "slices"

// The way from a worker to its executor's queue. Tomcat has a copy of the JDK's executor.
var (
	threadTarget = held{&member{threadClass, "target"}, &member{holderClass, "task"}}
	wrappedTask  = &member{"org/apache/tomcat/util/threads/TaskThread$WrappingRunnable", "wrappedRunnable"}
	executors    = []struct{ ofWorker, queue *member }{
		executorOf("java/util/concurrent/ThreadPoolExecutor"), executorOf("org/apache/tomcat/util/threads/ThreadPoolExecutor"),
	}
	linkedQueueCount = &member{"java/util/concurrent/LinkedBlockingQueue", "count"}
	atomicValue      = &member{"java/util/concurrent/atomic/AtomicInteger", "value"}
	// queueCounts leaves out the queue of a scheduled executor, whose tasks are not yet due.
	queueCounts = []*member{
		{"java/util/concurrent/ArrayBlockingQueue", "count"}, {"java/util/concurrent/LinkedBlockingDeque", "count"},
		{"java/util/concurrent/PriorityBlockingQueue", "size"},
	}
)

// The way from a ForkJoin worker to its pool's queues.
var (
	forkJoinPool   = &member{"java/util/concurrent/ForkJoinWorkerThread", "pool"}
	forkJoinQueues = []*member{{"java/util/concurrent/ForkJoinPool", "queues"}, {"java/util/concurrent/ForkJoinPool", "workQueues"}} // the latter until JDK 15
	forkJoinBase   = &member{"java/util/concurrent/ForkJoinPool$WorkQueue", "base"}
	forkJoinTop    = &member{"java/util/concurrent/ForkJoinPool$WorkQueue", "top"}
)

// maxForkJoinQueues is enough for 512 workers.
const maxForkJoinQueues = 2048

func executorOf(class string) struct{ ofWorker, queue *member } {
	return struct{ ofWorker, queue *member }{&member{class + "$Worker", "this$0"}, &member{class, "workQueue"}}
}

// Queued counts the tasks that wait for the executor whose worker this platform thread is.
func (t ThreadOop) Queued(r *Reader) (tasks int, known bool) {
	if t.has(r, forkJoinPool) {
		return forkJoinQueued(r, t.ref(r, forkJoinPool))
	}
	worker := r.Ref(t.heldAt(r, threadTarget)).Current(r)
	if worker.has(r, wrappedTask) {
		worker = worker.ref(r, wrappedTask)
	}
	var queue Oop
	for _, e := range executors {
		if worker.has(r, e.ofWorker) {
			queue = worker.ref(r, e.ofWorker).ref(r, e.queue)
		}
	}
	var at uint64
	if queue.has(r, linkedQueueCount) {
		at = queue.ref(r, linkedQueueCount).at(r, atomicValue)
	}
	for _, count := range queueCounts {
		if queue.has(r, count) {
			at = queue.at(r, count)
		}
	}
	if at == 0 {
		return 0, false
	}
	tasks = int(int32(r.U32(at)))
	return tasks, r.Err() == nil && tasks >= 0
}

// forkJoinQueued adds up the tasks that were submitted and those that were forked.
func forkJoinQueued(r *Reader, pool Oop) (tasks int, known bool) {
	i := slices.IndexFunc(forkJoinQueues, func(m *member) bool { return pool.has(r, m) })
	if i < 0 {
		return 0, false
	}
	for _, queue := range pool.ref(r, forkJoinQueues[i]).elements(r, maxForkJoinQueues) {
		// Both indexes wrap around, and a queue in use can seem to be one short of empty.
		tasks += max(0, int(int32(r.U32(queue.at(r, forkJoinTop))-r.U32(queue.at(r, forkJoinBase)))))
	}
	return tasks, r.Err() == nil
}
