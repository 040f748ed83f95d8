import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Threads that wait in every way. Each scene returns once its threads are waiting. */
public class Waits {
    interface Task {
        void run() throws Exception;
    }

    static final class Till {}

    static final class Shelf {}

    static final CountDownLatch NEVER = new CountDownLatch(1);
    static final List<Object> KEPT = new ArrayList<>();
    static final Map<String, Thread> VIRTUAL = new TreeMap<>();
    static volatile long result;

    static Runnable runnable(Task task) {
        return () -> {
            try {
                task.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(null, runnable(task), name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Thread startVirtual(String name, Task task) throws Exception {
        Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, runnable(task));
        thread.setName(name);
        VIRTUAL.put(name, thread);
        return thread;
    }

    /** The methods and lines of a virtual thread, as Thread.getStackTrace has them. */
    public static String stackOf(String name) {
        StringBuilder text = new StringBuilder();
        for (StackTraceElement e : VIRTUAL.get(name).getStackTrace()) {
            text.append("\n" + e.getClassName() + "." + e.getMethodName() + ":" + Math.max(e.getLineNumber(), 0));
        }
        return text.toString();
    }

    static void until(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) Thread.sleep(1);
    }

    /** Waits until a thread has stopped running in a method whose name has this text. */
    static Thread in(String method, Thread thread) throws Exception {
        until(() -> {
            StackTraceElement[] stack = thread.getStackTrace();
            boolean stopped = thread.getState() != Thread.State.RUNNABLE || stack.length > 0 && stack[0].isNativeMethod();
            return stopped && Arrays.toString(stack).contains(method);
        });
        return thread;
    }

    static Thread blocked(Thread thread) throws Exception {
        until(() -> thread.getState() == Thread.State.BLOCKED);
        return thread;
    }

    static void holding(Object lock, Task task) throws Exception {
        if (lock instanceof Lock) {
            ((Lock) lock).lock();
            try {
                task.run();
            } finally {
                ((Lock) lock).unlock();
            }
            return;
        }
        synchronized (lock) {
            task.run();
        }
    }

    static synchronized void ofTheClass(Task task) throws Exception {
        task.run();
    }

    /** Is compiled, with these monitors in inlined methods, by the time that it parks for long. */
    static void nested(Object outer, Object inner, long nanos) {
        synchronized (outer) {
            innermost(inner, nanos);
        }
    }

    static void innermost(Object lock, long nanos) {
        synchronized (lock) {
            synchronized (Till.class) {
                result = nanos;
                LockSupport.parkNanos(nanos);
            }
        }
    }

    /** Locks, conditions and idle pools. */
    public static void locks() throws Exception {
        Till till = new Till();
        in("sleep", start("till-owner", () -> holding(till, () -> ofTheClass(() -> Thread.sleep(1L << 40)))));
        for (int i = 0; i < 5; i++) blocked(start("till-waiter-" + i, () -> holding(till, () -> {})));
        blocked(start("class-waiter", () -> ofTheClass(() -> {})));

        Lock lock = new ReentrantLock();
        in("CountDownLatch", start("lock-owner", () -> holding(lock, NEVER::await)));
        in("park", start("lock-waiter", lock::lock));
        in("park", start("timed-waiter", () -> lock.tryLock(1, TimeUnit.DAYS)));
        ReadWriteLock shared = new ReentrantReadWriteLock();
        in("CountDownLatch", start("reader", () -> holding(shared.readLock(), NEVER::await)));
        in("park", start("writer", shared.writeLock()::lock));
        Lock leaked = new ReentrantLock();
        start("leaker", leaked::lock).join();
        in("park", start("leak-waiter", leaked::lock));

        Shelf shelf = new Shelf(), quiet = new Shelf();
        in("wait", start("waiter", () -> holding(quiet, () -> quiet.wait(1L << 40))));
        Thread notified = in("wait", start("notified", () -> holding(shelf, shelf::wait)));
        in("CountDownLatch", start("notifier", () -> holding(shelf, () -> {
            shelf.notify();
            NEVER.await();
        })));
        blocked(notified);
        in("park", start("permit-waiter", new Semaphore(0)::acquire));
        in("park", start("future-waiter", new CompletableFuture<>()::get));

        Object outer = new Till(), inner = new Shelf();
        Thread compiled = start("compiled", () -> {
            for (int i = 0; ; i++) nested(outer, inner, i < 6000 ? i & 1 : Long.MAX_VALUE);
        });
        until(() -> result == Long.MAX_VALUE);
        in("park", compiled);

        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 3; i++) in("getTask", pool.submit(Thread::currentThread).get());
        ForkJoinPool forks = new ForkJoinPool(1);
        CompletableFuture<Thread> worker = new CompletableFuture<>();
        forks.execute(() -> worker.complete(Thread.currentThread()));
        in("park", worker.get());
        KEPT.addAll(Arrays.asList(pool, forks));
    }

    static ServerSocket listen() throws IOException {
        ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        KEPT.add(server);
        return server;
    }

    static Socket connect(ServerSocket server, int timeout) throws IOException {
        Socket socket = new Socket(server.getInetAddress(), server.getLocalPort());
        socket.setSoTimeout(timeout);
        return socket;
    }

    /** Sockets on loopback. Returns the port that never answers, and the one that is accepted on. */
    public static List<Integer> sockets() throws Exception {
        ServerSocket silent = listen(), unvisited = listen();
        Socket plain = connect(silent, 0), timed = connect(silent, 1 << 30);
        in("read", start("socket-reader", () -> plain.getInputStream().read()));
        in("read", start("timed-reader", () -> timed.getInputStream().read()));
        in("ccept", start("acceptor", unvisited::accept));
        Selector selector = Selector.open();
        in("doSelect", start("selector", selector::select));
        return Arrays.asList(silent.getLocalPort(), unvisited.getLocalPort());
    }

    /** Each thread takes one lock, and then the next one's. */
    static void ring(String name, boolean virtual, Object... locks) throws Exception {
        CountDownLatch held = new CountDownLatch(locks.length);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < locks.length; i++) {
            Object first = locks[i], second = locks[(i + 1) % locks.length];
            Task task = () -> holding(first, () -> {
                held.countDown();
                held.await();
                holding(second, () -> {});
            });
            threads.add(virtual ? startVirtual(name + "-" + i, task) : start(name + "-" + i, task));
        }
        for (Thread thread : threads) {
            until(() -> thread.getState() == Thread.State.BLOCKED
                || thread.getState() == Thread.State.WAITING && Arrays.toString(thread.getStackTrace()).contains("ReentrantLock"));
        }
    }

    /** Three deadlocks that the JVM finds too. */
    public static void deadlocks() throws Exception {
        ring("monitors", false, new Till(), new Shelf());
        ring("locks", false, new ReentrantLock(), new ReentrantLock());
        ring("mixed", false, new Till(), new ReentrantLock(), new Shelf());
    }

    /** The names of the threads that findDeadlockedThreads gives. */
    public static List<String> deadlocked() {
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        List<String> names = new ArrayList<>();
        long[] ids = bean.findDeadlockedThreads();
        for (ThreadInfo info : bean.getThreadInfo(ids == null ? new long[0] : ids)) names.add(info.getThreadName());
        return names;
    }

    /** The name of the owner that each thread waits for, as ThreadMXBean has it. */
    public static Map<String, String> owners() {
        Map<String, String> owners = new TreeMap<>();
        for (ThreadInfo info : ManagementFactory.getThreadMXBean().dumpAllThreads(false, false)) {
            if (info.getLockOwnerName() != null) owners.put(info.getThreadName(), info.getLockOwnerName());
        }
        return owners;
    }

    /** A cycle that will end by itself. */
    public static void timedCycle() throws Exception {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        Thread first = start("patient", () -> holding(a, () -> {
            until(((ReentrantLock) b)::isLocked);
            b.tryLock(1, TimeUnit.DAYS);
        }));
        until(((ReentrantLock) a)::isLocked);
        in("park", start("stubborn", () -> holding(b, a::lock)));
        in("tryLock", first);
    }

    static final CountDownLatch INITIALISING = new CountDownLatch(2), NEEDING = new CountDownLatch(2);

    static void meet() {
        INITIALISING.countDown();
        while (INITIALISING.getCount() > 0) Thread.yield();
        NEEDING.countDown();
    }

    static final class Hen {
        static final Object EGG;

        static {
            meet();
            EGG = Egg.HEN;
        }
    }

    static final class Egg {
        static final Object HEN;

        static {
            meet();
            HEN = Hen.EGG;
        }
    }

    /** Two static initialisers that need each other. Nothing shows in Java that they have begun to wait. */
    public static void classDeadlock() throws Exception {
        start("hen", () -> KEPT.add(Hen.EGG));
        start("egg", () -> KEPT.add(Egg.HEN));
        NEEDING.await();
    }

    /** Virtual threads that wait in each way. Returns the port that never answers. */
    public static int virtual(int sleepers) throws Exception {
        ServerSocket silent = listen();
        Socket socket = connect(silent, 0);
        in("park", startVirtual("v-reader", () -> socket.getInputStream().read()));
        ring("v-locks", true, new ReentrantLock(), new ReentrantLock());
        Till till = new Till();
        in("CountDownLatch", startVirtual("v-owner", () -> holding(till, NEVER::await)));
        blocked(start("till-waiter", () -> holding(till, () -> {})));
        blocked(startVirtual("v-waiter", () -> holding(till, () -> {})));
        sleepers(sleepers);
        return silent.getLocalPort();
    }

    /** Unnamed virtual threads of an executor. */
    public static void sleepers(int count) throws Exception {
        ExecutorService executor = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        KEPT.add(executor);
        Thread[] threads = new Thread[count];
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int slot = i;
            executor.execute(runnable(() -> {
                threads[slot] = Thread.currentThread();
                started.countDown();
                Thread.sleep(1L << 40);
            }));
        }
        started.await();
        for (Thread thread : threads) until(() -> thread.getState() != Thread.State.RUNNABLE);
    }

    static void descend(int depth, CountDownLatch arrived) throws Exception {
        if (depth > 0) descend(depth - 1, arrived);
        arrived.countDown();
        NEVER.await();
    }

    /** Platform threads that wait under some frames. */
    public static void crowd(int count, int depth) throws Exception {
        CountDownLatch arrived = new CountDownLatch(count);
        for (int i = 0; i < count; i++) start("crowd-" + i, () -> descend(depth, arrived));
        arrived.await();
    }

    static void spin() {
        while (true) result = result * 31 + 1;
    }

    /** A thread that runs inside a monitor, and one that waits for it. */
    public static void hog() throws Exception {
        Till till = new Till();
        result = 0;
        start("hog", () -> holding(till, Waits::spin));
        until(() -> result != 0);
        blocked(start("hog-waiter", () -> holding(till, () -> {})));
    }

    /** Threads that take pairs of locks as fast as they can, always in one order, and allocate. */
    public static void contend(int count) {
        Object[] locks = {new Till(), new ReentrantLock(true), new Shelf(), new ReentrantLock()};
        for (int i = 0; i < count; i++) {
            start("contender-" + i, () -> {
                for (ThreadLocalRandom random = ThreadLocalRandom.current(); ; ) {
                    int first = random.nextInt(locks.length - 1), second = random.nextInt(first + 1, locks.length);
                    holding(locks[first], () -> holding(locks[second], () -> {
                        result += Arrays.hashCode(new byte[512]);
                        if (random.nextInt(8) == 0) LockSupport.parkNanos(1000);
                    }));
                }
            });
        }
    }

    /** Fills the heap, and leaves a thread that goes on asking for more. */
    public static void exhaust() throws Exception {
        CountDownLatch full = new CountDownLatch(1);
        start("glutton", () -> {
            for (Object[] list = null; ; ) {
                try {
                    list = new Object[] {list, new byte[4096]};
                } catch (OutOfMemoryError e) {
                    if (full.getCount() > 0) System.out.write(FULL, 0, FULL.length);
                    full.countDown();
                }
            }
        });
    }

    static final byte[] FULL = "@full\n".getBytes();
}
