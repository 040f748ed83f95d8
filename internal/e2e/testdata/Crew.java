import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Named threads that do one job at a time and are parked in between. A thread starts with its
 * first job, and each call returns when the job is done.
 */
public class Crew {
    interface Job {
        void run() throws Exception;
    }

    private static final class Member extends Thread {
        final LinkedBlockingQueue<Runnable> jobs = new LinkedBlockingQueue<>();
        volatile int tid;

        @Override
        public void run() {
            try {
                tid = tid();
                while (true) jobs.take().run();
            } catch (InterruptedException dismissed) {
                // The thread ends.
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private static final Map<String, Member> members = new HashMap<>();
    static volatile Object sink;
    static volatile long result;

    /** Starts a thread unless it is running, and returns its tid. */
    public static int start(String name) throws Exception {
        return run(name, () -> {});
    }

    /** Uses CPU time in user mode. */
    public static int burn(String name, long millis) throws Exception {
        return run(name, () -> spin(millis * 1_000_000));
    }

    /** Uses CPU time in the kernel. */
    public static int burnInKernel(String name, long millis) throws Exception {
        return run(name, () -> {
            byte[] buffer = new byte[8192];
            try (FileInputStream random = new FileInputStream("/dev/urandom")) {
                for (long end = cpuTime() + millis * 1_000_000; cpuTime() < end; ) {
                    for (int i = 0; i < 50; i++) result = random.read(buffer);
                }
            }
        });
    }

    /** Allocates garbage in arrays of one size. */
    public static int allocate(String name, int mebibytes, int arrayBytes) throws Exception {
        return run(name, () -> garbage((long) mebibytes << 20, arrayBytes));
    }

    /** Renames a thread from outside, which leaves the kernel's name as it was. */
    public static void rename(String name, String newName) {
        members.put(newName, members.remove(name));
        members.get(newName).setName(newName);
    }

    public static void end(String name) throws InterruptedException {
        Member member = members.remove(name);
        member.interrupt();
        member.join();
    }

    static int run(String name, Job job) throws InterruptedException, ExecutionException {
        FutureTask<Void> task = submit(name, job);
        task.get();
        Member member = members.get(name);
        while (member.getState() != Thread.State.WAITING) Thread.sleep(1);
        return member.tid;
    }

    /** Gives a thread a job without waiting for it. */
    static FutureTask<Void> submit(String name, Job job) {
        Member member = members.get(name);
        if (member == null) {
            members.put(name, member = new Member());
            member.setName(name);
            member.setDaemon(true);
            member.start();
        }
        FutureTask<Void> task = new FutureTask<>(() -> {
            job.run();
            return null;
        });
        member.jobs.add(task);
        return task;
    }

    static int tid() throws IOException {
        return Integer.parseInt(Files.readSymbolicLink(Paths.get("/proc/thread-self")).getFileName().toString());
    }

    static long cpuTime() {
        return Oracle.THREADS.getCurrentThreadCpuTime();
    }

    /** Uses CPU time in a loop that polls for safepoints. */
    static void spin(long cpuNanos) {
        for (long end = cpuTime() + cpuNanos; cpuTime() < end; ) {
            for (long until = System.nanoTime() + 200_000; System.nanoTime() < until; ) result++;
        }
    }

    static void garbage(long bytes, int arrayBytes) {
        for (long done = 0; done < bytes; done += arrayBytes) sink = new byte[arrayBytes];
    }
}
