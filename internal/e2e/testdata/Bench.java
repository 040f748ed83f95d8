import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.LockSupport;

/** The loads of internal/bench. */
public class Bench {
    private static volatile Thread turn;
    private static volatile boolean spinning;
    private static volatile Object sink;

    /** Passes a turn between two threads, which switch each time if they share a CPU. */
    public static void pingPong(int rounds) throws InterruptedException {
        Thread main = Thread.currentThread();
        Thread other = new Thread(() -> pass(main, rounds));
        turn = main;
        other.start();
        pass(other, rounds);
        other.join();
    }

    private static void pass(Thread to, int rounds) {
        for (int i = 0; i < rounds; i++) {
            while (turn != Thread.currentThread()) LockSupport.park();
            turn = to;
            LockSupport.unpark(to);
        }
    }

    /** Starts threads of which one in a hundred wakes and allocates ten times a second. */
    public static void mostlyIdle(int count) {
        for (int i = 0; i < count; i++) {
            long nap = i % 100 == 0 ? 100_000_000L : Long.MAX_VALUE;
            daemon("connection-handler-" + i, () -> {
                while (true) {
                    sink = new byte[64];
                    LockSupport.parkNanos(nap);
                }
            });
        }
    }

    /** Asks for safepoints while so many threads are runnable in Java code. */
    public static void pausesBeside(int threads, int count, long gapMicros) throws InterruptedException {
        java.util.concurrent.CountDownLatch running = new java.util.concurrent.CountDownLatch(threads);
        Thread[] spinners = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            spinners[i] = daemon("spinner-" + i, () -> {
                while (!spinning) LockSupport.parkNanos(20_000_000L);
                running.countDown();
                while (spinning) { }
            });
        }
        spinning = true;
        running.await();
        pauses(count, gapMicros);
        spinning = false;
        for (Thread spinner : spinners) spinner.join();
    }

    /** Asks for safepoints that have next to no work. */
    public static void pauses(int count, long gapMicros) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        for (int i = 0; i < count; i++) {
            threads.findMonitorDeadlockedThreads();
            LockSupport.parkNanos(gapMicros * 1000);
        }
    }

    /** Allocates until the young generation has been collected so many times. */
    public static void collections(int count) {
        java.lang.management.GarbageCollectorMXBean young = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        for (long end = young.getCollectionCount() + count; young.getCollectionCount() < end; ) {
            sink = new byte[32 << 10];
        }
    }

    /** Returns the nanoseconds that one renaming of a thread takes, which passes one probe. */
    public static double rename(int count) throws InterruptedException {
        long[] took = new long[1];
        Thread thread = new Thread(() -> {
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) Thread.currentThread().setName("renamed");
            took[0] = System.nanoTime() - start;
        });
        thread.start();
        thread.join();
        return (double) took[0] / count;
    }

    /** Returns the nanoseconds that a thread's start and end take. */
    public static double threads(int count) throws InterruptedException {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> { });
            thread.start();
            thread.join();
        }
        return (double) (System.nanoTime() - start) / count;
    }

    /** Spins for a time under stacks of a depth, of which there are so many different ones. */
    public static void stacks(int depth, int variety, long millis) {
        java.util.Random random = new java.util.Random(1);
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) {
            branch(depth, random.nextInt(variety));
        }
    }

    private static long branch(int depth, int path) {
        if (depth == 0) {
            long turns = 0;
            for (long end = System.nanoTime() + 200_000; System.nanoTime() < end; ) turns++;
            return turns;
        }
        if (path % 2 == 0) return branch(depth - 1, path / 2) + 1;
        return branch(depth - 1, path / 2) - 1;
    }

    /** Returns the nanoseconds that it takes to define a class and run its constructor, which -Xcomp compiles first. */
    public static double compilations(int count) throws Exception {
        byte[] code = emptyClass();
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) define(code).getConstructor().newInstance();
        return (double) (System.nanoTime() - start) / count;
    }

    public static class Empty { }

    /** Returns the nanoseconds that defining a class takes. */
    public static double classes(int count) throws java.io.IOException {
        byte[] code = emptyClass();
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) define(code);
        return (double) (System.nanoTime() - start) / count;
    }

    private static byte[] emptyClass() throws java.io.IOException {
        byte[] code = new byte[4096];
        try (java.io.InputStream in = Bench.class.getResourceAsStream("Bench$Empty.class")) {
            return java.util.Arrays.copyOf(code, in.read(code));
        }
    }

    private static Class<?> define(byte[] code) {
        return new ClassLoader(null) {
            final Class<?> defined = defineClass(null, code, 0, code.length);
        }.defined;
    }

    private static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(null, body, name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
