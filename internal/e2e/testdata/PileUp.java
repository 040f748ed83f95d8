import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** A lock that one thread holds for too long, once. */
public class PileUp {
    static final class Inventory {}

    private static final Inventory INVENTORY = new Inventory();

    /** Blocks eight threads for so long. Returns when that began and ended, in milliseconds since the epoch. */
    public static List<Long> once(int millis) throws Exception {
        CountDownLatch held = new CountDownLatch(1);
        List<Thread> threads = new ArrayList<>();
        for (int i = 1; i <= 8; i++) {
            threads.add(Waits.start("order-" + i, () -> {
                held.await();
                reserve();
            }));
        }
        List<Long> times = new ArrayList<>();
        threads.add(Waits.start("restocker", () -> restock(held, millis, times)));
        for (Thread thread : threads) thread.join();
        return times;
    }

    static void restock(CountDownLatch held, int millis, List<Long> times) throws InterruptedException {
        synchronized (INVENTORY) {
            times.add(System.currentTimeMillis());
            held.countDown();
            Thread.sleep(millis);
            times.add(System.currentTimeMillis());
        }
    }

    static void reserve() {
        synchronized (INVENTORY) {
            Crew.result++;
        }
    }
}
