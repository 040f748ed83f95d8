import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.ArrayList;
import java.util.List;

/** Answers each line of input with what the MXBeans say, as the JSON of a record.Heap. "churn" first fills and collects the heap. */
public class Pools {
    static final List<byte[]> kept = new ArrayList<>();
    static volatile byte[] dropped;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            if (line.equals("churn")) {
                allocate();
                System.gc();
                allocate();
            }
            System.out.println(report());
        }
    }

    static void allocate() {
        for (int i = 0; i < 3000; i++) {
            dropped = new byte[10_000];
            if (i % 10 == 0) {
                kept.add(dropped);
            }
        }
    }

    static String report() {
        StringBuilder out = new StringBuilder("{\"pools\":[");
        long used = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            MemoryUsage usage = pool.getUsage();
            used += pool.getType() == MemoryType.HEAP ? usage.getUsed() : 0;
            out.append("{\"name\":\"").append(pool.getName());
            out.append("\",\"type\":\"").append(pool.getType() == MemoryType.HEAP ? "heap" : "non_heap").append("\",");
            sizes(out, usage, usage.getMax()).append("},");
        }
        out.setLength(out.length() - 1);
        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        if (System.getProperty("java.specification.version").equals("1.8")) {
            // OpenJDK 8 adds up the pools. Zulu 8 with G1 leaves out what eden gained since the last collection.
            heap = new MemoryUsage(0, used, heap.getCommitted(), heap.getMax());
        }
        return sizes(out.append("],"), heap, Runtime.getRuntime().maxMemory()).append('}').toString();
    }

    static StringBuilder sizes(StringBuilder out, MemoryUsage usage, long max) {
        out.append("\"used_bytes\":").append(usage.getUsed()).append(",\"committed_bytes\":").append(usage.getCommitted());
        return max < 0 ? out : out.append(",\"max_bytes\":").append(max);
    }
}
