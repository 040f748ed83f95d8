import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait for known times, for profiles of wall time and of locks. */
public class Blocking {
    static final class Till {}

    private static final Till till = new Till();
    private static final ReentrantLock stock = new ReentrantLock();
    private static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();

    /** Connects to a listener whose queue is full, then reads from a silent one. It returns the ns of each. */
    public static Map<String, Long> useNetwork(int connectMillis, int readMillis) throws IOException {
        Map<String, Long> nanos = new ConcurrentHashMap<>();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket first = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket second = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket third = new Socket()) {
            long start = System.nanoTime();
            try {
                third.connect(server.getLocalSocketAddress(), connectMillis);
            } catch (SocketTimeoutException expected) {
                nanos.put("connect", System.nanoTime() - start);
            }
            first.setSoTimeout(readMillis);
            start = System.nanoTime();
            try {
                first.getInputStream().read();
            } catch (SocketTimeoutException expected) {
                nanos.put("read", System.nanoTime() - start);
            }
        }
        return nanos;
    }

    /** Takes many short naps between fewer long ones, and returns the ns of each kind. */
    public static Map<String, Long> nap(int rounds, int shortNaps, int longMillis) throws InterruptedException {
        Map<String, Long> nanos = new ConcurrentHashMap<>();
        for (int round = 0; round < rounds; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < shortNaps; i++) shortNap();
            long middle = System.nanoTime();
            longNap(longMillis);
            nanos.merge("longNap", System.nanoTime() - middle, Long::sum);
            nanos.merge("shortNap", middle - start, Long::sum);
        }
        return nanos;
    }

    private static void shortNap() {
        LockSupport.parkNanos(100_000);
    }

    private static void longNap(int millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    /**
     * Has a thread "hog" hold a lock for long and others for a moment. It returns each thread's ns
     * of waiting: by ThreadMXBean for a monitor, and by its own clock for a ReentrantLock.
     */
    public static Map<String, Long> contend(boolean monitor, int others, long holdMicros, long millis) throws InterruptedException {
        threads.setThreadContentionMonitoringEnabled(true);
        Map<String, Long> waited = new ConcurrentHashMap<>();
        List<Thread> all = new ArrayList<>();
        CountDownLatch done = new CountDownLatch(others + 1);
        long end = System.nanoTime() + millis * 1_000_000;
        for (int i = 0; i <= others; i++) {
            long hold = i == 0 ? holdMicros * 1000 : 2000;
            all.add(new Thread(() -> {
                while (System.nanoTime() < end) {
                    if (monitor) pay(hold);
                    else pick(hold);
                    rest(hold / 20);
                }
                Thread self = Thread.currentThread();
                waited.put(self.getName(), monitor ? 1_000_000 * threads.getThreadInfo(self.getId()).getBlockedTime() : lockNanos.get()[0]);
                done.countDown();
                while (true) LockSupport.park(); // An owner that has ended cannot be named.
            }, (monitor ? "pay-" : "pick-") + (i == 0 ? "hog" : i)));
        }
        for (Thread thread : all) {
            thread.setDaemon(true);
            thread.start();
        }
        done.await();
        return waited;
    }

    private static final ThreadLocal<long[]> lockNanos = ThreadLocal.withInitial(() -> new long[1]);

    private static void pay(long nanos) {
        synchronized (till) {
            hold(nanos);
        }
    }

    private static void pick(long nanos) {
        long start = System.nanoTime();
        stock.lock();
        try {
            lockNanos.get()[0] += System.nanoTime() - start;
            hold(nanos);
        } finally {
            stock.unlock();
        }
    }

    private static void hold(long nanos) {
        if (nanos > 100_000) rest(nanos);
        else for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {}
    }

    private static void rest(long nanos) {
        LockSupport.parkNanos(nanos);
    }

    /** Leaves one thread asleep for good in a static synchronized method, and returns once another is blocked by it. */
    public static void jam() throws InterruptedException {
        CountDownLatch entered = new CountDownLatch(1);
        Thread sleeper = new Thread(() -> stay(entered), "sleeper"), blocked = new Thread(() -> stay(entered), "blocked");
        sleeper.setDaemon(true);
        blocked.setDaemon(true);
        sleeper.start();
        entered.await();
        blocked.start();
        while (blocked.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    private static synchronized void stay(CountDownLatch entered) {
        entered.countDown();
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
