import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Fills the heap in known ways, for jvmsight memory. */
public class Shop {
    static final String SECRET = "contents-" + "of-an-object";

    static class Entity {
        long id;
        Object tag;
    }

    static final class Cart extends Entity {
        Item[] items;
        byte state;
    }

    static final class Item {
        String note;
    }

    /** Held by a static field of a plugin's own copy of this class. */
    public static final class Plugin {
        public static final Object[] KEPT = {new Plugin(), new Plugin(), new Plugin()};
    }

    /** Nothing holds these. */
    static final class Dropped {}

    /** Only a weak, soft or phantom reference holds these. */
    static final class Faint {}

    /** Only a thread holds these. */
    static final class Local {}

    /** Only a JNI global handle holds these. */
    static final class Pinned {}

    /** Only a local variable holds these. */
    static final class Stacked {}

    static final class Link {
        Link next;
    }

    static final Map<Integer, Cart> CARTS = new HashMap<>();
    static final List<Cart> QUEUE = new LinkedList<>();
    static final Map<Integer, Cart> SORTED = new TreeMap<>();
    static final List<Object> OTHERS = new ArrayList<>();
    static final ThreadLocal<Local> LOCAL = new ThreadLocal<>();
    static Link chain;
    static volatile Object sink;

    /** Adds carts of three objects each, to which the map adds two, in no order of key. */
    public static void stock(int carts) {
        leak(carts, 0);
    }

    /** Stocks carts that also have an array of so many bytes. */
    public static void leak(int carts, int bytes) {
        for (int i = 0; i < carts; i++) {
            Cart cart = cart(1);
            cart.tag = bytes == 0 ? null : new byte[bytes];
            CARTS.put(CARTS.size() * 0x9e3779b1, cart);
        }
    }

    /** Stocks carts between garbage, so that a collector finds them worth moving. */
    public static void scatter(int carts) {
        for (int i = 0; i < carts; i++) {
            stock(1);
            sink = new byte[400];
        }
    }

    private static Cart cart(int items) {
        Cart cart = new Cart();
        cart.items = new Item[items];
        for (int i = 0; i < items; i++) {
            cart.items[i] = new Item();
        }
        return cart;
    }

    /** Holds more in each of the other ways that a walk has to follow. */
    public static void vary() throws Exception {
        for (int i = 0; i < 2000; i++) {
            QUEUE.add(cart(i % 7));
        }
        for (int i = 0; i < 1000; i++) {
            SORTED.put(i, cart(0));
        }
        Cart huge = cart(300_000);
        huge.items[0].note = SECRET;
        QUEUE.get(0).tag = huge.items;
        OTHERS.add(new Item[3][5]);
        OTHERS.add(plugin());
        LOCAL.set(new Local());
        Waits.in("park", Waits.start("stacker", () -> stack(new Stacked())));
    }

    /** Has the objects in a sleeping thread's locals moved, and their old places used again. */
    public static void displace() throws Exception {
        List<Object> padding = new ArrayList<>();
        for (int i = 0; i < 40_000; i++) {
            padding.add(new byte[100]);
            if (i == 20_000) Waits.in("park", Waits.start("displaced", () -> stack(new Stacked())));
        }
        System.gc();
        System.gc();
        padding.clear();
        System.gc();
        for (int i = 0; i < 200_000; i++) {
            sink = new int[25];
        }
    }

    /** Its annotation, type variable and throws clause all lie behind its exception table in the JVM's memory. */
    @Deprecated
    private static <T> void stack(T parameter) throws Exception {
        try {
            Object first = sink;
            Object outOfScope = new Stacked(); // The collector ignores it, since the handler leaves it unset.
        } catch (RuntimeException e) {
            sink = e;
        }
        try {
            throw new Exception(null, new Carrier());
        } catch (Exception caught) {
            Waits.NEVER.await();
            sink = caught;
        }
        sink = parameter;
    }

    static final class Carrier extends Exception {
        final Stacked[] load = {new Stacked(), new Stacked()};
    }

    /** Leaves objects that are not strongly reachable. The next collection may free them. */
    public static void litter() throws Exception {
        for (int i = 0; i < 1000; i++) {
            sink = new Dropped();
        }
        sink = null;
        plugin();
        OTHERS.add(new WeakReference<>(new Faint()));
        OTHERS.add(new SoftReference<>(new Faint()));
        OTHERS.add(new PhantomReference<>(new Faint(), new ReferenceQueue<>()));
    }

    private static ClassLoader plugin() throws Exception {
        URL classes = Shop.class.getProtectionDomain().getCodeSource().getLocation();
        ClassLoader loader = new URLClassLoader(new URL[] {classes}, null);
        Class.forName("Shop$Plugin", true, loader);
        return loader;
    }

    /** Parks virtual threads, whose frames are then in the heap. Needs JDK 21. */
    public static void parkVirtualThreads(int count) throws Exception {
        for (int i = 0; i < count; i++) {
            Runnable park = () -> {
                while (true) {
                    LockSupport.park();
                }
            };
            Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, park);
            OTHERS.add(thread);
            while (thread.getState() != Thread.State.WAITING) {
                Thread.yield();
            }
        }
    }

    /** Makes one linked list, in the order of its addresses or in none. */
    public static void link(int length, boolean shuffled) {
        Link[] links = new Link[length];
        Arrays.setAll(links, i -> new Link());
        // Collect first: a copying collector would put the list back in order.
        System.gc();
        if (shuffled) {
            Collections.shuffle(Arrays.asList(links), new Random(1));
        }
        for (Link link : links) {
            link.next = chain;
            chain = link;
        }
    }

    public static void pin(String library) {
        System.load(library);
        newGlobalRef(new Pinned());
    }

    private static native void newGlobalRef(Object object);

    public static void collect() {
        System.gc();
    }

    /** Allocates until there has been a collection, again and again, resting in between. */
    public static void churn(long restMillis, boolean full) {
        daemon(0, () -> {
            while (true) {
                for (long before = Oracle.collections(); Oracle.collections() == before; ) {
                    if (full) {
                        System.gc();
                    }
                    sink = new byte[32 << 10];
                }
                LockSupport.parkNanos(restMillis * 1_000_000);
            }
        });
    }

    /** Makes memory outside the heap resident: a direct buffer, and the stacks of deep threads. */
    public static void useNative(int bufferBytes, int threads) throws InterruptedException {
        OTHERS.add(ByteBuffer.allocateDirect(bufferBytes));
        CountDownLatch deep = new CountDownLatch(threads);
        for (int i = 0; i < threads; i++) {
            daemon(1 << 20, () -> {
                try {
                    overflow();
                } catch (StackOverflowError expected) {
                    deep.countDown();
                }
                while (true) {
                    LockSupport.park();
                }
            });
        }
        deep.await();
    }

    private static int overflow() {
        return overflow() + 1;
    }

    private static void daemon(long stackBytes, Runnable body) {
        Thread thread = new Thread(null, body, "shop", stackBytes);
        thread.setDaemon(true);
        thread.start();
    }
}
