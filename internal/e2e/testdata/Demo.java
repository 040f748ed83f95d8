import java.util.concurrent.locks.LockSupport;

/**
 * A service with four faults, for "make demo". It runs alone for ten seconds, or as many as its
 * argument says. Start it with -XX:+UseSerialGC: other collectors put safepoint polls in counted
 * loops, which cures the second fault.
 */
public class Demo {
    private static volatile long result;
    private static volatile Object response;

    public static void main(String[] args) throws InterruptedException {
        // One of 16 workers, which the kernel all calls "checkout-servic", is stuck in a retry loop.
        for (int i = 0; i < 16; i++) {
            forever("checkout-service-worker-" + i, i == 7 ? Demo::retry : Demo::serve);
        }
        // A long counted loop keeps every other thread waiting at each safepoint.
        for (int i = 0; i < 30_000; i++) result = Ledger.sum(50);
        forever("report-builder", () -> {
            result = Ledger.sum(60_000_000);
            rest(600);
        });
        // A monitoring thread stops the world to look at stacks.
        forever("metrics-reporter", () -> {
            response = Thread.getAllStackTraces();
            rest(150);
        });
        // Two threads take two locks in opposite orders.
        Account savings = new Account(), current = new Account();
        forever("payments", () -> savings.transfer(current));
        forever("refunds", () -> current.transfer(savings));
        Thread.sleep(1000 * (args.length > 0 ? Long.parseLong(args[0]) : 10));
    }

    private static void serve() {
        for (int i = 0; i < 32; i++) response = new byte[1024];
        rest(20);
    }

    private static void retry() {
        while (result != -1) response = null;
    }

    private static void rest(long millis) {
        LockSupport.parkNanos(millis * 1_000_000);
    }

    private static void forever(String name, Runnable step) {
        Thread thread = new Thread(() -> {
            while (true) step.run();
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static class Account {
        synchronized void transfer(Account to) {
            rest(100);
            to.deposit();
        }

        synchronized void deposit() {
            result++;
        }
    }

    static class Ledger {
        static long sum(int entries) {
            long total = 1;
            for (int i = 0; i < entries; i++) {
                total = total * 6364136223846793005L + i;
                total ^= total >>> 29;
            }
            return total;
        }
    }
}
