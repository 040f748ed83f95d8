import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.management.JMException;
import javax.management.ObjectName;

/** Different causes of the same symptoms: collections, and memory that fills. */
public class Pressure {
    static final List<Object> KEPT = new ArrayList<>();
    static volatile Object sink;

    public static void keep(int arrays, int bytes) {
        for (int i = 0; i < arrays; i++) KEPT.add(new byte[bytes]);
    }

    /** Keeps one array at a time, and collects after each. */
    public static void leak(int arrays, int bytes, int restMillis) throws InterruptedException {
        for (int i = 0; i < arrays; i++) {
            keep(1, bytes);
            System.gc();
            Thread.sleep(restMillis);
        }
    }

    public static void keepDirect(int buffers, int bytes) {
        for (int i = 0; i < buffers; i++) KEPT.add(ByteBuffer.allocateDirect(bytes));
    }

    public static void keepMapped(int bytes) throws IOException {
        File file = File.createTempFile("mapped", null);
        try (RandomAccessFile open = new RandomAccessFile(file, "rw")) {
            KEPT.add(open.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, bytes));
        }
        file.delete();
    }

    /** Drops all but every tenth of what is kept. */
    public static void thin() {
        for (int i = 0; i < KEPT.size(); i++) if (i % 10 != 9) KEPT.set(i, null);
    }

    public static void release() {
        KEPT.clear();
    }

    /** The count, memory used and capacity of each pool. */
    public static Map<String, List<Long>> buffers() {
        Map<String, List<Long>> pools = new HashMap<>();
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            pools.put(pool.getName(), Arrays.asList(pool.getCount(), pool.getMemoryUsed(), pool.getTotalCapacity()));
        }
        return pools;
    }

    // These go on for some milliseconds.

    public static void histograms(int millis) throws JMException {
        for (long end = after(millis); System.nanoTime() < end; ) {
            ManagementFactory.getPlatformMBeanServer().invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"),
                    "gcClassHistogram", new Object[] {new String[0]}, new String[] {String[].class.getName()});
        }
    }

    public static void churnClasses(int millis) throws IOException {
        for (long end = after(millis); System.nanoTime() < end; ) sink = new Deaths.Loader().copy();
    }

    public static void churnDirect(int millis) {
        for (long end = after(millis); System.nanoTime() < end; ) sink = ByteBuffer.allocateDirect(1 << 20);
    }

    public static void churnArrays(int millis, int bytes) {
        for (long end = after(millis); System.nanoTime() < end; ) sink = new byte[bytes];
    }

    private static long after(int millis) {
        return System.nanoTime() + millis * 1_000_000L;
    }
}
