import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** Pools and locks that hold work up, and threads whose job is to wait. */
public class Jams {
    static final class Ledger {}

    static final Ledger LEDGER = new Ledger();
    static volatile long result;

    static ThreadFactory named(String name) {
        AtomicInteger count = new AtomicInteger();
        return task -> {
            Thread thread = new Thread(task, name + "-" + count.incrementAndGet());
            thread.setDaemon(true);
            return thread;
        };
    }

    /** Gives a pool some copies of a task, and returns once each worker waits in a method. */
    static void fill(String name, int workers, int tasks, String method, Waits.Task task) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(workers, named(name));
        Waits.KEPT.add(pool);
        BlockingQueue<Thread> started = new LinkedBlockingQueue<>();
        for (int i = 0; i < tasks; i++) {
            pool.execute(Waits.runnable(() -> {
                started.add(Thread.currentThread());
                task.run();
            }));
        }
        for (int i = 0; i < workers; i++) Waits.in(method, started.take());
    }

    static void fetch(ServerSocket server) throws Exception {
        try (Socket socket = Waits.connect(server, 0)) {
            result = socket.getInputStream().read();
        }
    }

    /** Four workers read from a port that never answers, and five tasks wait for them. Returns the port. */
    public static int downstream() throws Exception {
        ServerSocket silent = Waits.listen();
        fill("fetcher", 4, 9, ".read(", () -> fetch(silent));
        return silent.getLocalPort();
    }

    static void collect(CompletableFuture<?> never) throws Exception {
        never.get();
    }

    /** Three workers wait for a future. */
    public static void futures() throws Exception {
        fill("collector", 3, 3, "waitingGet", () -> collect(new CompletableFuture<>()));
    }

    /** Two ForkJoin workers wait for a permit, and three tasks wait for them. */
    public static void forkJoin() throws Exception {
        ForkJoinPool pool = new ForkJoinPool(2);
        Waits.KEPT.add(pool);
        BlockingQueue<Thread> started = new LinkedBlockingQueue<>();
        Waits.Task acquire = new Semaphore(0)::acquire;
        for (int i = 0; i < 5; i++) {
            pool.execute(Waits.runnable(() -> {
                started.add(Thread.currentThread());
                acquire.run();
            }));
        }
        for (int i = 0; i < 2; i++) Waits.in("Semaphore", started.take());
    }

    /** A task ends without unlocking, and two threads want the lock. */
    public static void forgetToUnlock() throws Exception {
        ReentrantLock lock = new ReentrantLock();
        ExecutorService pool = Executors.newFixedThreadPool(1, named("forgetful"));
        Waits.KEPT.add(pool);
        pool.submit(lock::lock).get();
        for (int i = 0; i < 2; i++) Waits.in("park", Waits.start("hopeful-" + i, lock::lock));
    }

    /** Two threads want a class whose initialiser waits. */
    public static void slowInitialiser() throws Exception {
        Waits.in("park", Waits.start("initialiser", Slow::new));
        for (int i = 0; i < 2; i++) Waits.start("user-" + i, () -> new Slow());
    }

    /** The JDK's thread for a child process waits in native code. The child ends with this JVM. */
    public static void child() throws Exception {
        Waits.KEPT.add(new ProcessBuilder("cat").start());
    }

    /** Threads whose job is to wait. */
    public static void watchmen() throws Exception {
        ServerSocket silent = Waits.listen(), unvisited = Waits.listen();
        BlockingQueue<Object> empty = new LinkedBlockingQueue<>(), shared = new LinkedBlockingQueue<>();
        fill("consumer", 4, 4, "take", empty::take);
        fill("subscriber", 4, 4, ".read(", () -> fetch(silent));
        fill("ticker", 2, 2, "sleep", () -> {
            while (true) Thread.sleep(100);
        });
        for (int i = 0; i < 3; i++) {
            Waits.start("acceptor-" + i, () -> Waits.holding(unvisited, unvisited::accept));
            Waits.start("follower-" + i, () -> Waits.holding(shared, shared::take));
        }
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(2, named("timer"));
        Waits.KEPT.add(timer);
        for (int i = 0; i < 4; i++) timer.scheduleAtFixedRate(() -> result++, 0, 200, TimeUnit.MILLISECONDS);
    }

    static void checksum() {
        for (int i = 0; i < 1_000_000; i++) result += i;
    }

    static void audit(CountDownLatch locked) {
        synchronized (LEDGER) {
            locked.countDown();
            while (true) checksum();
        }
    }

    static void post() {
        synchronized (LEDGER) {
            result++;
        }
    }

    /** One thread runs for ever inside a monitor that four others want. */
    public static void hog() throws Exception {
        CountDownLatch locked = new CountDownLatch(1);
        Waits.start("auditor", () -> audit(locked));
        locked.await();
        for (int i = 0; i < 4; i++) Waits.blocked(Waits.start("clerk-" + i, Jams::post));
    }

    public static void deadlock() throws Exception {
        Waits.ring("transfer", false, new Waits.Till(), new Waits.Shelf());
    }

    static void refresh(Object lock) throws Exception {
        synchronized (lock) {
            Waits.NEVER.await();
        }
    }

    /** Virtual threads wait inside monitors, which pins them until JDK 23. */
    public static void pin(int count) throws Exception {
        for (int i = 0; i < count; i++) Waits.in("park", Waits.startVirtual("session-" + i, () -> refresh(new Ledger())));
    }

    /** A virtual thread waits inside a static initialiser, which pins it on every JDK. */
    public static void pinInInitialiser() throws Exception {
        Waits.in("park", Waits.startVirtual("loader", Slow::new));
    }

    static final class Slow {
        static {
            Waits.runnable(Waits.NEVER::await).run();
        }
    }

    /** The threads in each Thread.State, as ThreadMXBean has them. */
    public static Map<String, Integer> states() {
        Map<String, Integer> counts = new TreeMap<>();
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(false, false)) {
            counts.merge(info.getThreadState().name(), 1, Integer::sum);
        }
        return counts;
    }
}
