/** A counted loop, which C2 compiles without a safepoint poll unless the collector asks for one. */
public class Ledger {
    static long sum(int rounds) {
        long total = 1;
        for (int i = 0; i < rounds; i++) {
            total = total * 6364136223846793005L + i;
            total ^= total >>> 29;
            total = total * 6364136223846793005L + i;
            total ^= total >>> 31;
            total = total * 6364136223846793005L + i;
            total ^= total >>> 27;
        }
        return total;
    }

    /** Gets sum compiled. Its later callers stay interpreted, so it is not inlined there. */
    static void warmUp() {
        for (int i = 0; i < 30_000; i++) Crew.result = sum(50);
    }

    /** Returns the rounds that take at least so much CPU time. */
    static int roundsFor(int millis) {
        int trial = 1_000_000;
        long best = Long.MAX_VALUE;
        for (int i = 0; i < 5; i++) {
            long start = Crew.cpuTime();
            Crew.result = sum(trial);
            best = Math.min(best, Crew.cpuTime() - start);
        }
        return (int) Math.min(Integer.MAX_VALUE - 1024, 1e6 * millis * trial / best);
    }
}
