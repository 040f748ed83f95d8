import java.io.File;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.zip.Deflater;
import javax.tools.ToolProvider;

/** Work whose stacks are known. Each scene runs on threads of its own, for an amount of CPU time. */
public class Sampled {
    static volatile long sink;

    static <T> T on(String thread, Callable<T> work) throws Exception {
        List<T> result = new ArrayList<>();
        Crew.run(thread, () -> result.add(work.call()));
        return result.get(0);
    }

    static void mix(int rounds) {
        long x = sink;
        for (int i = 0; i < rounds; i++) x = x * 6364136223846793005L + (x >>> 17);
        sink = x;
    }

    static <T> T descend(int depth, Callable<T> work) throws Exception {
        if (depth == 0) return work.call();
        if (depth % 2 == 0) return descend(depth - 1, work);
        return descend(depth - 1, work);
    }

    /** Burns at a depth, and returns the stack from the caller of Crew.spin as the JVM sees it: "method file:line". */
    public static List<String> deep(String thread, int depth, long millis) throws Exception {
        return on(thread, () -> {
            for (int i = 0; i < 3000; i++) descend(20, () -> 0); // has it compiled
            return descend(depth, () -> Reflected.class.getMethod("bottom", long.class).invoke(null, millis)) == null ? null : Reflected.stack;
        });
    }

    /** Reflection puts a native method and a call from the JVM into the stack, up to JDK 17. */
    public static class Reflected {
        static List<String> stack;

        public static Object bottom(long millis) {
            StackTraceElement[] trace = new Throwable().getStackTrace(); Crew.spin(millis * 1_000_000);
            stack = new ArrayList<>();
            for (StackTraceElement e : trace) {
                stack.add(e.getClassName() + "." + e.getMethodName() + " " + e.getFileName() + ":" + Math.max(0, e.getLineNumber()));
            }
            return stack;
        }
    }

    // Each of these is a loop of its own, so that a profiler which names only leaves tells them apart.
    static void first(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }
    static void second(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }
    static void third(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }
    static void fourth(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }
    static void fifth(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }
    static void sixth(int n) { long x = sink; for (int i = 0; i < n; i++) x = x * 31 + (x >>> 7); sink = x; }

    /** Shares time among six methods under 200 frames, and returns the nanoseconds of each. */
    public static Map<String, Long> shares(String thread, long millis) throws Exception {
        return on(thread, () -> descend(200, () -> {
            String[] names = {"first", "second", "third", "fourth", "fifth", "sixth"};
            int[] weights = {32, 24, 18, 14, 10, 2};
            Map<String, Long> spent = new LinkedHashMap<>();
            java.util.Random random = new java.util.Random(1); // so that no rate of sampling keeps step
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) {
                for (int i = 0; i < names.length; i++) {
                    int n = weights[i] * (10_000 + random.nextInt(10_000));
                    long start = Crew.cpuTime();
                    if (i == 0) first(n); else if (i == 1) second(n); else if (i == 2) third(n);
                    else if (i == 3) fourth(n); else if (i == 4) fifth(n); else sixth(n);
                    spent.merge("Sampled." + names[i], Crew.cpuTime() - start, Long::sum);
                }
            }
            return spent;
        }));
    }

    /** Parks a thread under compiled and interpreted frames, and returns its tid once it is there. */
    public static int park(String thread) throws Exception {
        int tid = Crew.start(thread);
        java.util.concurrent.CompletableFuture<Thread> parked = new java.util.concurrent.CompletableFuture<>();
        Crew.submit(thread, () -> {
            for (int i = 0; i < 3000; i++) descend(20, () -> 0);
            descend(20, () -> {
                parked.complete(Thread.currentThread());
                Thread.sleep(Long.MAX_VALUE);
                return 0;
            });
        });
        while (parked.get().getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
        return tid;
    }

    /** Runs threads one after another, each for about 2 ms. */
    public static void brief(int count) throws Exception {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> Crew.spin(2_000_000), "brief-" + i);
            thread.start();
            thread.join();
        }
    }

    /** Makes garbage under some frames, so that collections come between the samples. */
    public static void litter(String thread, long millis) throws Exception {
        on(thread, () -> descend(30, () -> {
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) Crew.garbage(1 << 20, 64);
            return 0;
        }));
    }

    /** Throws through frames, which runs the JVM's stubs for exceptions. */
    public static void throwing(String thread, long millis) throws Exception {
        on(thread, () -> {
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) {
                try {
                    descend(30, () -> {
                        throw new java.io.IOException();
                    });
                } catch (java.io.IOException expected) {
                    sink++;
                }
            }
            return 0;
        });
    }

    /** Makes calls that cannot be inlined: through method handles, and through an interface of many classes. */
    public static void dispatching(String thread, long millis) throws Exception {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType type = MethodType.methodType(void.class, int.class);
        MethodHandle[] handles = {lookup.findStatic(Sampled.class, "first", type), lookup.findStatic(Sampled.class, "second", type)};
        Runnable[] tasks = {() -> first(1), () -> second(1), () -> third(1), () -> fourth(1)};
        on(thread, () -> {
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) {
                for (int i = 0; i < 10_000; i++) {
                    tasks[i % 4].run();
                    try {
                        handles[i % 2].invokeExact(1);
                    } catch (Throwable e) {
                        throw new IllegalStateException(e);
                    }
                }
            }
            return 0;
        });
    }

    /** Compresses, which is time in a library below a native method. */
    public static void deflate(String thread, long millis) throws Exception {
        on(thread, () -> {
            byte[] in = new byte[1 << 18], out = new byte[1 << 19];
            new java.util.Random(1).nextBytes(in);
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) {
                Deflater deflater = new Deflater();
                deflater.setInput(in);
                deflater.finish();
                deflater.deflate(out);
                deflater.end();
            }
            return 0;
        });
    }

    /** Runs javac on a file and the sources beside it that it needs, again and again. */
    public static void compile(String thread, String file, String out, long millis) throws Exception {
        String[] args = {"-encoding", "UTF-8", "-nowarn", "-proc:none", "-cp", out, "-sourcepath", new File(file).getParent(), "-d", out, file};
        on(thread, () -> {
            for (long end = Crew.cpuTime() + millis * 1_000_000; Crew.cpuTime() < end; ) {
                java.io.ByteArrayOutputStream messages = new java.io.ByteArrayOutputStream();
                if (ToolProvider.getSystemJavaCompiler().run(null, messages, messages, args) != 0) {
                    throw new IllegalStateException(messages.toString());
                }
            }
            return 0;
        });
    }

    /** The pattern of the classes that come and go. */
    public static class Short00000 implements Runnable {
        @Override
        public void run() {
            java.lang.management.ThreadMXBean clock = java.lang.management.ManagementFactory.getThreadMXBean();
            for (long end = clock.getCurrentThreadCpuTime() + 8_000_000; clock.getCurrentThreadCpuTime() < end; ) {
                for (int i = 0; i < 200; i++) step(i);
            }
        }

        static long state;

        static void step(int i) {
            for (int j = 0; j < 50; j++) state = state * 31 + i;
        }
    }

    /** Runs classes of one shape, each on a thread of its name, and has them unloaded, so that their addresses are used again. */
    public static void churn(int count, int perCollection) throws Exception {
        String pattern = "Sampled$Short00000";
        String file = new String(Files.readAllBytes(Paths.get(Sampled.class.getResource(pattern + ".class").toURI())), "ISO-8859-1");
        for (int i = 1; i <= count; i++) {
            String name = String.format("Sampled$Short%05d", i);
            byte[] bytes = file.replace(pattern, name).getBytes("ISO-8859-1");
            Thread thread = new Thread((Runnable) new ClassLoader() {
                Class<?> define() {
                    return defineClass(name, bytes, 0, bytes.length);
                }
            }.define().getConstructor().newInstance(), name);
            thread.start();
            thread.join();
            if (i % perCollection == 0) System.gc();
        }
    }

    /** Runs virtual threads that yield under 40 frames, and so come back with most of those frozen. */
    public static void yielding(int count, int turns) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) threads[i] = (Thread) start.invoke(null, (Runnable) () -> task(turns));
        for (Thread thread : threads) thread.join();
    }

    static void task(int turns) {
        try {
            descend(40, () -> {
                for (int i = 0; i < turns; i++) {
                    Thread.yield();
                    mix(100_000);
                }
                return 0;
            });
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
