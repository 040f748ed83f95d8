import com.sun.management.GarbageCollectorMXBean;
import com.sun.management.GcInfo;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.HashMap;
import java.util.Map;

/** What the JVM says of itself, in the shape of harness.Snapshot. */
public class Oracle {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    public static Map<String, Object> snapshot() {
        return map(
                "Version", System.getProperty("java.version"),
                "ThreadCount", THREADS.getThreadCount(),
                "Threads", threads(),
                "Collectors", collectors(),
                "Pools", pools(),
                "MaxMemory", Runtime.getRuntime().maxMemory(),
                "HeapCommitted", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getCommitted(),
                "ClassesLoaded", ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount(),
                "ClassesUnloaded", ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }

    /** Returns the number of collections by all collectors. */
    public static long collections() {
        long count = 0;
        for (java.lang.management.GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += bean.getCollectionCount();
        }
        return count;
    }

    /** Walks the thread groups, since getThreadInfo is a safepoint on JDK 8. */
    private static Map<String, Object> threads() {
        Thread[] all = new Thread[THREADS.getThreadCount() + 16];
        int count = Thread.currentThread().getThreadGroup().getParent().enumerate(all);
        Map<String, Object> threads = new HashMap<>();
        for (int i = 0; i < count; i++) {
            long id = all[i].getId();
            threads.put(all[i].getName(), map(
                    "CPU", THREADS.getThreadCpuTime(id),
                    "User", THREADS.getThreadUserTime(id),
                    "Allocated", THREADS.getThreadAllocatedBytes(id)));
        }
        return threads;
    }

    private static Map<String, Object> collectors() {
        Map<String, Object> collectors = new HashMap<>();
        for (java.lang.management.GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            Map<String, Object> collector = map("Count", bean.getCollectionCount(), "Millis", bean.getCollectionTime());
            GcInfo last = ((GarbageCollectorMXBean) bean).getLastGcInfo();
            if (last != null) {
                collector.put("LastID", last.getId());
                collector.put("Before", usages(last.getMemoryUsageBeforeGc()));
                collector.put("After", usages(last.getMemoryUsageAfterGc()));
            }
            collectors.put(bean.getName(), collector);
        }
        return collectors;
    }

    private static Map<String, Object> pools() {
        Map<String, Object> pools = new HashMap<>();
        for (MemoryPoolMXBean bean : ManagementFactory.getMemoryPoolMXBeans()) {
            Map<String, Object> pool = usage(bean.getUsage());
            pool.put("Heap", bean.getType() == MemoryType.HEAP);
            pools.put(bean.getName(), pool);
        }
        return pools;
    }

    private static Map<String, Object> usages(Map<String, MemoryUsage> byPool) {
        Map<String, Object> usages = new HashMap<>();
        for (Map.Entry<String, MemoryUsage> entry : byPool.entrySet()) {
            usages.put(entry.getKey(), usage(entry.getValue()));
        }
        return usages;
    }

    private static Map<String, Object> usage(MemoryUsage usage) {
        return map("Used", usage.getUsed(), "Committed", usage.getCommitted(), "Max", usage.getMax());
    }

    static Map<String, Object> map(Object... keysAndValues) {
        Map<String, Object> map = new HashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            map.put((String) keysAndValues[i], keysAndValues[i + 1]);
        }
        return map;
    }
}
