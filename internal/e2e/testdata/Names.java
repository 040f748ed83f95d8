import java.util.concurrent.locks.LockSupport;

/** Threads whose names or number are hard to show. They run until the JVM ends. */
public class Names {
    /** Starts three threads that use some CPU, with wide characters, markup and escapes in their names. */
    public static void awkward() {
        String[] names = {
            "\u6ce8\u6587\u51e6\u7406-\u30ef\u30fc\u30ab\u30fc",
            "</script><img src=x onerror=alert(1)>",
            "evil\u001b[2J\nname",
        };
        for (String name : names) {
            start(name, () -> {
                Crew.spin(2_000_000);
                LockSupport.parkNanos(20_000_000);
            });
        }
    }

    /** Starts threads named "crowd-" and a number, which each run once. */
    public static void crowd(int count) {
        for (int i = 0; i < count; i++) start("crowd-" + i, LockSupport::park);
    }

    private static void start(String name, Runnable step) {
        Thread thread = new Thread(null, () -> {
            while (true) step.run();
        }, name, 256 << 10);
        thread.setDaemon(true);
        thread.start();
    }
}
