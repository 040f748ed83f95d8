import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;

/** Known amounts of allocation and of native memory, for their profiles. */
public class Hoarding {
    static final class Order {
        long id, amount;
    }

    static volatile Object sink;

    private static void site0(int size) {
        sink = new Order();
    }

    private static void site1(int size) {
        sink = new byte[size];
    }

    private static void site2(int size) {
        sink = new long[size / 8];
    }

    private static void site3(int size) {
        sink = new String[size / 4];
    }

    private static void allocateAt(int site, int size) {
        if (site == 0) site0(size);
        else if (site == 1) site1(size);
        else if (site == 2) site2(size);
        else site3(size);
    }

    private static long allocated() {
        return ((com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean()).getThreadAllocatedBytes(Thread.currentThread().getId());
    }

    /**
     * Allocates at up to four sites, and returns each one's bytes by ThreadMXBean. A mix such as "32:60,4096:40" has
     * the size and the share of the bytes for each site. The sites take turns at random, or else in a fixed order.
     */
    public static Map<String, Long> allocate(String mix, long megabytes, int megabytesASecond, boolean atRandom) {
        String[] parts = mix.split(",");
        int[] sizes = new int[parts.length];
        long[] each = new long[parts.length], counts = new long[parts.length];
        double[] gaps = new double[parts.length], due = new double[parts.length];
        for (int site = 0; site < parts.length; site++) {
            sizes[site] = Integer.parseInt(parts[site].split(":")[0]);
            allocateAt(site, sizes[site]);
            long first = allocated(), before = allocated();
            allocateAt(site, sizes[site]);
            each[site] = allocated() - before - (before - first);
            gaps[site] = each[site] / Double.parseDouble(parts[site].split(":")[1]);
        }
        Random random = new Random(1);
        long start = System.nanoTime();
        for (long bytes = 0, paced = 0; bytes < megabytes << 20; ) {
            int site = 0;
            for (int other = 1; other < due.length; other++) if (due[other] < due[site]) site = other;
            // Small objects come in runs, since choosing costs more than allocating.
            int run = (int) Math.max(1, 512 / each[site]);
            for (int i = 0; i < run; i++) allocateAt(site, sizes[site]);
            due[site] += run * gaps[site] * (atRandom ? -Math.log(1 - random.nextDouble()) : 1);
            counts[site] += run;
            bytes += run * each[site];
            if (bytes - paced > 4 << 20) {
                paced = bytes;
                LockSupport.parkNanos(start + (bytes >> 20) * 1_000_000_000 / megabytesASecond - System.nanoTime());
            }
        }
        Map<String, Long> bySite = new TreeMap<>();
        for (int site = 0; site < parts.length; site++) bySite.put("site" + site, counts[site] * each[site]);
        return bySite;
    }

    /** Keeps native memory in one thread, while another takes and frees ten times as much. */
    public static void leakBesideChurn(int megabytes, int blockBytes) throws Exception {
        Thread churner = new Thread(() -> churn(10 * megabytes), "churner");
        churner.start();
        leak(megabytes, blockBytes);
        churner.join();
    }

    public static void leak(int megabytes, int blockBytes) {
        for (long kept = 0; kept < (long) megabytes << 20; kept += blockBytes) touch(blockBytes);
    }

    /** Its blocks are so large that malloc gives each back. */
    private static void churn(int megabytes) {
        for (int taken = 0; taken < megabytes; taken += 50) unsafe("freeMemory", touch(50 << 20));
    }

    private static long touch(long bytes) {
        long address = (Long) unsafe("allocateMemory", bytes);
        unsafe("setMemory", address, bytes, (byte) 1);
        return address;
    }

    private static Object unsafe(String method, Object... args) {
        try {
            return Deaths.unsafe(method, args);
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
