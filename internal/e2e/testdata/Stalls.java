import java.util.Random;
import java.util.zip.Deflater;

/** Threads that have to wait for the collector. */
public class Stalls {
    static volatile Object sink;
    static volatile boolean done;
    static Object[] live;

    /** Allocates faster than a concurrent collector frees a small heap, which has many objects to mark. */
    public static void outrun(int megabytes) {
        live = new Object[300_000];
        for (int i = 0; i < live.length; i++) live[i] = new Object();
        allocate(megabytes);
        live = null;
    }

    /** Allocates while another thread is nearly always in a JNI critical section, as zlib's are. */
    public static void besideCriticalSections(int megabytes) throws InterruptedException {
        byte[] input = new byte[1 << 20], output = new byte[2 << 20];
        new Random(1).nextBytes(input);
        Thread zipper = new Thread(() -> {
            for (Deflater deflater = new Deflater(); !done; deflater.reset()) {
                deflater.setInput(input);
                deflater.deflate(output);
                sink = deflater;
            }
        }, "zipper");
        zipper.start();
        while (sink == null) Thread.yield();
        allocate(megabytes);
        done = true;
        zipper.join();
    }

    private static void allocate(int megabytes) {
        for (int i = 0; i < megabytes * 16; i++) {
            try {
                sink = new byte[64 << 10];
            } catch (OutOfMemoryError e) {
                // A thread gives up after waiting for the GCLocker three times.
            }
        }
    }
}
