/** Asks for safepoints from several threads at once, so that one follows another without a rest. */
public class BackToBack {
    public static void threadDumps(int threads, int each) throws InterruptedException {
        Thread[] all = new Thread[threads];
        for (int i = 0; i < threads; i++) {
            all[i] = new Thread(() -> {
                for (int n = 0; n < each; n++) Thread.getAllStackTraces();
            });
            all[i].start();
        }
        for (Thread thread : all) thread.join();
    }
}
