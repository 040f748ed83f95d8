/** What a JVM calls itself. */
public class Identity {
    public static String runtimeName() {
        return System.getProperty("java.runtime.name");
    }
}
