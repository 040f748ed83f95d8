import java.lang.reflect.Method;

/** Virtual threads, reached by reflection because this is Java 8 source. */
public class Virtual {
    /** Runs virtual threads that are each busy for a time, and waits for them. */
    public static void burn(int count, long millis) throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            threads[i] = (Thread) start.invoke(null, (Runnable) () -> {
                for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) Crew.result++;
            });
        }
        for (Thread thread : threads) thread.join();
    }

    /** Returns the CPU time of the carriers in nanoseconds. */
    public static long carrierTime() {
        long total = 0;
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getClass().getSimpleName().equals("CarrierThread")) total += Oracle.THREADS.getThreadCpuTime(thread.getId());
        }
        return total;
    }
}
