import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** Queues that stay as long as they are while their elements turn over. */
public final class Backlog {
    static final class Job {}

    /** As a server's executor has. */
    @SuppressWarnings("serial")
    static final class TaskQueue extends LinkedBlockingQueue<Job> {}

    static final Queue<Job> BLOCKING = new TaskQueue();
    static final Queue<Job> LOCK_FREE = new ConcurrentLinkedQueue<>();
    static volatile Object sink;

    /** Gives each queue so many jobs, then replaces a few in each millisecond. */
    public static void turnOver(int jobs) {
        for (int i = 0; i < jobs; i++) {
            BLOCKING.add(new Job());
            LOCK_FREE.add(new Job());
        }
        Thread worker = new Thread(() -> {
            while (true) {
                for (int i = 0; i < 4; i++) {
                    BLOCKING.add(BLOCKING.remove());
                    LOCK_FREE.add(LOCK_FREE.remove());
                }
                sink = new byte[16 << 10];
                LockSupport.parkNanos(1_000_000);
            }
        });
        worker.setDaemon(true);
        worker.start();
    }
}
