import java.io.FileInputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;

/**
 * The faults that jvmsight diagnoses, and decoys to put beside them. Methods that return tids by
 * thread name leave those threads running until stop; the others return when they are done.
 * harness/faults.go repeats the names.
 */
public class Faults {
    private static final List<FutureTask<Void>> running = new ArrayList<>();
    static final Semaphore loopStarted = new Semaphore(0);
    private static final List<Object> retained = new ArrayList<>();
    private static volatile boolean stopping;
    private static int uniqueNames;

    /** Plants a hot thread, an allocating thread, a counted loop and thread dumps. */
    public static Map<String, Integer> plant() throws Exception {
        Map<String, Integer> tids = countedLoop(100, 400);
        tids.putAll(workers(true, true));
        tids.putAll(repeat("metrics-reporter", () -> {
            Thread.getAllStackTraces();
            Thread.sleep(500);
        }));
        return tids;
    }

    /** Stops everything that runs in the background, and leaves the threads parked. */
    public static void stop() throws Exception {
        stopping = true;
        for (FutureTask<Void> task : running) task.get();
        running.clear();
        stopping = false;
    }

    /** Starts 16 like-named threads that each do a little, of which 7 may burn CPU and 11 allocate. */
    public static Map<String, Integer> workers(boolean hot, boolean allocating) throws Exception {
        Map<String, Integer> tids = new HashMap<>();
        for (int i = 0; i < 16; i++) {
            boolean burns = hot && i == 7;
            long bytes = allocating && i == 11 ? 8 << 20 : 16 << 10;
            tids.putAll(repeat("checkout-service-worker-" + i, () -> {
                Crew.garbage(bytes, 1024);
                Crew.spin(burns ? 20_000_000 : 200_000);
                if (!burns) Thread.sleep(25);
            }));
        }
        return tids;
    }

    /** Starts threads that are all as busy as they can be. */
    public static Map<String, Integer> spinners(int count) throws Exception {
        Map<String, Integer> tids = new HashMap<>();
        for (int i = 0; i < count; i++) tids.putAll(repeat("spinner-" + i, () -> Crew.spin(5_000_000)));
        return tids;
    }

    /** Starts a thread that goes without a safepoint poll for about loopMillis of CPU at a time. */
    public static Map<String, Integer> countedLoop(int loopMillis, int restMillis) throws Exception {
        Ledger.warmUp();
        int rounds = Ledger.roundsFor(loopMillis);
        return repeat("report-builder", () -> {
            loopStarted.release();
            Crew.result = Ledger.sum(rounds);
            Thread.sleep(restMillis);
        });
    }

    /** Makes one collection wait for the counted loop, which has so much CPU time left to run. */
    public static void holdUpSafepoint(int millis) throws Exception {
        Ledger.warmUp();
        int rounds = Ledger.roundsFor(millis);
        Crew.submit("report-builder", () -> {
            loopStarted.release();
            Crew.result = Ledger.sum(rounds);
        });
        loopStarted.acquire();
        Thread.sleep(50);
        System.gc();
    }

    /** Starts two threads whose names keep their text but are always young objects, which collections move. */
    public static Map<String, Integer> movingNames(String first, String second) throws Exception {
        Map<String, Integer> tids = new HashMap<>();
        for (String name : new String[] {first, second}) {
            tids.putAll(repeat(name, () -> {
                Thread.currentThread().setName(new String(name.toCharArray()));
                Thread.sleep(5);
            }));
        }
        return tids;
    }

    /** Starts two busy threads that delay no safepoint: one in native code, one in Java. */
    public static Map<String, Integer> decoys() throws Exception {
        FileChannel random = new FileInputStream("/dev/urandom").getChannel();
        ByteBuffer buffer = ByteBuffer.allocateDirect(16 << 20);
        Map<String, Integer> tids = repeat("entropy-reader", () -> {
            buffer.clear();
            random.read(buffer);
        });
        tids.putAll(repeat("price-poller", () -> {
            while (!stopping) Crew.result++;
        }));
        return tids;
    }

    /** Calls System.gc, each time just after the counted loop has begun. Returns the caller's tid. */
    public static int collectDuringLoop(int count) throws Exception {
        return Crew.run("cache-cleaner", () -> {
            for (int i = 0; i < count; i++) {
                loopStarted.drainPermits();
                loopStarted.acquire();
                Thread.sleep(10);
                System.gc();
            }
        });
    }

    /** Calls System.gc. Returns the caller's tid. */
    public static int collect(int count, int gapMillis) throws Exception {
        return Crew.run("cache-cleaner", () -> {
            for (int i = 0; i < count; i++) {
                System.gc();
                if (gapMillis > 0) Thread.sleep(gapMillis);
            }
        });
    }

    /** Starts a thread that calls System.gc again and again. */
    public static Map<String, Integer> keepCollecting(int gapMillis) throws Exception {
        return repeat("cache-cleaner", () -> {
            System.gc();
            Thread.sleep(gapMillis);
        });
    }

    /** Calls Thread.getAllStackTraces. Returns the caller's tid. */
    public static int threadDumps(int count, int gapMillis) throws Exception {
        return Crew.run("metrics-reporter", () -> {
            for (int i = 0; i < count; i++) {
                Thread.getAllStackTraces();
                if (gapMillis > 0) Thread.sleep(gapMillis);
            }
        });
    }

    /** Runs threads named prefix and a number, a few at a time, that each use some CPU and end. */
    public static void churn(String prefix, int count, long cpuMicros) throws InterruptedException {
        Thread[] batch = new Thread[4];
        for (int i = 0; i < count + batch.length; i++) {
            int slot = i % batch.length;
            if (batch[slot] != null) batch[slot].join();
            if (i < count) {
                batch[slot] = new Thread(() -> Crew.spin(cpuMicros * 1000), prefix + i);
                batch[slot].start();
            }
        }
    }

    /** Runs threads that end at once, under names that have no digits and never repeat. */
    public static void churnUnique(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            StringBuilder name = new StringBuilder("session-");
            for (int n = uniqueNames++; n > 0; n /= 20) name.append((char) ('g' + n % 20));
            Thread thread = new Thread(name.toString());
            thread.start();
            thread.join();
        }
    }

    /** Keeps about so much more of the heap alive, in small linked objects that are slow to collect. */
    public static void retain(int mebibytes) {
        for (int i = 0; i < mebibytes; i++) {
            Object[] chain = null;
            for (int n = 0; n < (1 << 20) / 64; n++) chain = new Object[] {chain, new byte[24]};
            retained.add(chain);
        }
    }

    /** Lets go of what retain kept. */
    public static void release() {
        retained.clear();
    }

    /** Allocates garbage for a time, as fast as it can. Returns the thread's tid. */
    public static int thrash(long millis) throws Exception {
        return Crew.run("batch-importer", () -> {
            for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) Crew.garbage(1 << 20, 256);
        });
    }

    /** Starts a thread that loads classes steadily and keeps them. */
    public static Map<String, Integer> leakClasses(int perSecond) throws Exception {
        return repeat("plugin-scanner", () -> {
            Plugins.define("leak.Proxy", perSecond / 50);
            Thread.sleep(20);
        });
    }

    static Map<String, Integer> repeat(String name, Crew.Job step) throws Exception {
        Map<String, Integer> tids = new HashMap<>();
        tids.put(name, Crew.start(name));
        running.add(Crew.submit(name, () -> {
            while (!stopping) step.run();
        }));
        return tids;
    }
}
