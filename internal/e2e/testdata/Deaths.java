import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** Ways for a JVM to run out of something, and to end. Each works on a thread with the given name. */
public class Deaths {
    public static void exit(String thread, int status) throws InterruptedException {
        on(thread, () -> {
            System.exit(status);
            return null;
        });
    }

    public static void crash(String thread) throws InterruptedException {
        on(thread, () -> unsafe("putAddress", 0L, 0L));
    }

    /** Touches native memory until the kernel steps in, or 512 MiB are used. */
    public static void leak(String thread) throws InterruptedException {
        on(thread, () -> {
            for (int i = 0; i < 512; i++) unsafe("setMemory", unsafe("allocateMemory", 1L << 20), 1L << 20, (byte) 1);
            return null;
        });
    }

    // These return the message of the OutOfMemoryError.

    public static String fillHeap(String thread) throws InterruptedException {
        return on(thread, () -> {
            for (List<byte[]> all = new ArrayList<>(); ; ) all.add(new byte[1 << 20]);
        });
    }

    public static String fillMetaspace(String thread) throws InterruptedException {
        return on(thread, () -> {
            for (List<Object> all = new ArrayList<>(); ; ) all.add(new Loader().copy());
        });
    }

    public static String hugeArray(String thread) throws InterruptedException {
        return on(thread, () -> new byte[Integer.MAX_VALUE]);
    }

    /** No address space has room for this stack. */
    public static String hugeStack(String thread) throws InterruptedException {
        return on(thread, () -> {
            new Thread(null, null, "never", 1L << 60).start();
            return null;
        });
    }

    static class Loader extends ClassLoader {
        static final byte[] CODE = new byte[1 << 13];
        static int length;

        Class<?> copy() throws IOException {
            if (length == 0) length = Deaths.class.getResourceAsStream("Deaths$Hot.class").read(CODE);
            return defineClass(null, CODE, 0, length);
        }
    }

    /** Compiles to some kilobytes, since its calls are inlined. */
    public static class Hot implements Runnable {
        final int[] cells = new int[4];

        public void run() {
            for (int i = 0; i < 3000; i++) many(i);
        }

        void many(int i) {
            mix(i); mix(i); mix(i); mix(i); mix(i); mix(i); mix(i); mix(i);
            mix(i); mix(i); mix(i); mix(i); mix(i); mix(i); mix(i); mix(i);
        }

        void mix(int i) {
            cells[i & 3] += cells[i & 1] / (i | 1);
        }
    }

    /** Has copies of a class compiled until the JVM turns its compiler off. */
    public static void fillCodeCache() throws ReflectiveOperationException, IOException {
        List<Runnable> all = new ArrayList<>();
        MemoryPoolMXBean cache = ManagementFactory.getMemoryPoolMXBeans().stream().filter(p -> p.getName().startsWith("Code")).findAny().get();
        for (long used = -1; used != cache.getUsage().getUsed(); ) {
            used = cache.getUsage().getUsed();
            Runnable hot = (Runnable) new Loader().copy().getConstructor().newInstance();
            all.add(hot);
            hot.run();
        }
    }

    private static String on(String name, Callable<Object> work) throws InterruptedException {
        Throwable[] thrown = new Throwable[1];
        Thread thread = new Thread(() -> {
            try {
                work.call();
            } catch (Exception | OutOfMemoryError e) {
                thrown[0] = e;
            }
        }, name);
        thread.start();
        thread.join();
        return String.valueOf(thrown[0]);
    }

    /** Calls a method of sun.misc.Unsafe whose parameters are longs, and perhaps a last byte. */
    static Object unsafe(String method, Object... args) throws ReflectiveOperationException {
        Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Class<?>[] types = new Class<?>[args.length];
        for (int i = 0; i < args.length; i++) types[i] = args[i] instanceof Byte ? byte.class : long.class;
        return instance.getType().getMethod(method, types).invoke(instance.get(null), args);
    }
}
