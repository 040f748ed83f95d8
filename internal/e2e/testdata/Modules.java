/** Loads classes and says which module each is in. */
public class Modules {
    /** Returns "" for an unnamed module, and on JDK 8. */
    public static String load(String name) throws ReflectiveOperationException {
        Class<?> loaded = Class.forName(name);
        if (System.getProperty("java.version").startsWith("1.")) return "";
        Object module = Class.class.getMethod("getModule").invoke(loaded);
        Object moduleName = module.getClass().getMethod("getName").invoke(module);
        return moduleName == null ? "" : (String) moduleName;
    }
}
