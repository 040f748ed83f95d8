import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** Leaks of many shapes, for the suspects of jvmsight memory. Each takes about so many megabytes. */
public class Leaks {
    static final class Page {
        final byte[] text;

        Page(int bytes) {
            text = new byte[bytes];
        }
    }

    static final class Servlet {
        final Map<String, Page> cache = new ConcurrentHashMap<>();
        final List<ByteBuffer> buffers = new LinkedList<>();
        Event newest;
    }

    static final class Session {
        final List<Page> history = new ArrayList<>();
    }

    static final class Event {
        final byte[] body = new byte[200];
        Event before;
    }

    /** As in a servlet container, only a thread leads to it. */
    static final class Server extends Thread {
        final Map<String, Object> children = new HashMap<>();
        final Map<Integer, Session> sessions = new LinkedHashMap<>();

        @Override
        public void run() {
            rest();
        }
    }

    static final List<Page> PAGES = new ArrayList<>();
    static final ThreadLocal<List<Page>> VISITED = ThreadLocal.withInitial(ArrayList::new);
    static final ThreadLocal<Page> LATEST = new ThreadLocal<>();
    static Fork tree;

    public static void pages(int megabytes) {
        for (int i = 0; i < megabytes; i++) {
            PAGES.add(new Page(1_000_000));
        }
    }

    /** Leaks four times: through a map, direct buffers, a list of its own and each session's list. */
    public static void server(int megabytes) {
        Object.class.getResource("Object.class"); // From JDK 9 this wraps a direct buffer around a mapped file.
        Server server = new Server();
        Servlet servlet = new Servlet();
        server.children.put("leaky", servlet);
        for (int i = 0; i < megabytes * 1000; i++) {
            servlet.cache.put("key" + i, new Page(880));
            server.sessions.computeIfAbsent(i % 20, id -> new Session()).history.add(new Page(960));
        }
        for (int i = 0; i < megabytes * 4200; i++) {
            Event event = new Event();
            event.before = servlet.newest;
            servlet.newest = event;
        }
        for (int i = 0; i < megabytes * 10; i++) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(100_000);
            servlet.buffers.add(buffer.slice());
            servlet.buffers.add(buffer.asReadOnlyBuffer());
        }
        server.setDaemon(true);
        server.start();
    }

    public static void threadLocal(int megabytes) throws InterruptedException {
        CountDownLatch filled = new CountDownLatch(10);
        for (int t = 0; t < 10; t++) {
            daemon(() -> {
                LATEST.set(new Page(100));
                for (int i = 0; i < megabytes * 100; i++) {
                    VISITED.get().add(new Page(960));
                }
                filled.countDown();
                rest();
            }).start();
        }
        filled.await();
    }

    public static void backlog(int megabytes) {
        ExecutorService pool = Executors.newFixedThreadPool(1, Leaks::daemon);
        pool.execute(Leaks::rest);
        for (int i = 0; i < megabytes * 1000; i++) {
            Page page = new Page(920);
            pool.execute(() -> Shop.sink = page);
        }
    }

    /** Leaks into a local variable of a method that is interpreted, and of one that has been compiled. */
    public static void locals(int megabytes) throws InterruptedException {
        for (Runnable body : new Runnable[] {() -> interpreted(megabytes, false), () -> warmUp(megabytes), () -> interpreted(megabytes, true)}) {
            Thread thread = daemon(body);
            thread.start();
            while (thread.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
        }
    }

    /** A slot that is out of scope still has its reference, which the collector ignores. */
    private static void interpreted(long megabytes, boolean outOfScope) {
        if (outOfScope) {
            Page forgotten = new Page((int) megabytes * 1_000_000);
            megabytes = forgotten.text[0];
        }
        int count;
        byte[] text = new byte[(int) megabytes * 1_000_000];
        while (true) {
            LockSupport.park();
        }
    }

    private static void warmUp(int megabytes) {
        for (int i = 0; i < 200_000; i++) {
            compiled(0);
        }
        compiled(megabytes * 1_000_000);
    }

    private static void compiled(int bytes) {
        byte[] text = new byte[bytes];
        for (int i = 0; i < bytes; i++) {
            LockSupport.park();
        }
        Shop.sink = text;
    }

    abstract static class Fork {
        Fork left;
        Fork right;
        byte[] load;
    }

    /** Grows a tree in which each node takes a random way down, and is of one of eight classes. */
    public static void tree(int nodes) {
        Random random = new Random(1);
        tree = fork(random);
        for (int i = 1; i < nodes; i++) {
            for (Fork at = tree, next; at != null; at = next) {
                boolean left = random.nextBoolean();
                next = left ? at.left : at.right;
                if (next == null && left) {
                    at.left = fork(random);
                } else if (next == null) {
                    at.right = fork(random);
                }
            }
        }
    }

    private static Fork fork(Random random) {
        Fork[] kinds = {new Fork() {}, new Fork() {}, new Fork() {}, new Fork() {}, new Fork() {}, new Fork() {}, new Fork() {}, new Fork() {}};
        Fork fork = kinds[random.nextInt(kinds.length)];
        fork.load = new byte[random.nextInt(160)];
        return fork;
    }

    private static Thread daemon(Runnable body) {
        Thread thread = new Thread(body, "leaks");
        thread.setDaemon(true);
        return thread;
    }

    private static void rest() {
        while (true) {
            LockSupport.park();
        }
    }
}
