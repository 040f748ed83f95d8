import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Work whose place in the code is known. The tests find a line by the comment at its end. */
public class Checkout {
    private static final Pattern ADDRESS = Pattern.compile("(.*a){20}");
    private static volatile String address = "a!";

    /** Starts workers that serve requests without a rest, each step of which costs about the same. */
    public static Map<String, Integer> serve(int workers) throws Exception {
        Map<String, Integer> tids = new HashMap<>();
        for (int i = 0; i < workers; i++) tids.putAll(Faults.repeat("exec-" + i, Checkout::service));
        return tids;
    }

    /** Gives every request from now on an address that takes hours to refuse. */
    public static void poison() {
        address = new String(new char[60]).replace('\0', 'a') + "!";
    }

    static void service() {
        if (isValid(address)) return;
        price();
        tax();
        stock();
        ship();
    }

    static boolean isValid(String text) {
        return ADDRESS.matcher(text).matches(); // stuck
    }

    static void price() {
        for (int i = 0; i < 100_000; i++) Crew.result = i;
    }

    static void tax() {
        for (int i = 0; i < 100_000; i++) Crew.result = i;
    }

    static void stock() {
        for (int i = 0; i < 100_000; i++) Crew.result = i;
    }

    static void ship() {
        for (int i = 0; i < 100_000; i++) Crew.result = i;
    }

    /** Starts a thread that runs a counted loop which is inlined into its caller. */
    public static void closeBooks(int loopMillis) throws Exception {
        for (int i = 0; i < 30_000; i++) close(50);
        Ledger.warmUp();
        int rounds = Ledger.roundsFor(loopMillis);
        Faults.repeat("report-builder", () -> {
            Faults.loopStarted.release();
            close(rounds);
        });
    }

    static void close(int rounds) {
        Crew.result = Ledger.sum(rounds);
    }
}
