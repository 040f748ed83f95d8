/** Asks the heap itself what is in use, where Oracle asks the MXBeans. */
public class FreshHeap {
    public static long used() {
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
}
