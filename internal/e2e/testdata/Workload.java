import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URLDecoder;
import java.util.Map;

/**
 * Calls public static methods on request, until stdin ends. A request is a line of "Class.method"
 * and URL-encoded arguments, separated by spaces. The reply is "@ok" or "@error", and JSON.
 */
public class Workload {
    public static void main(String[] args) throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        // The first sleep loads JFR event classes, which the JVM counts twice and logs once.
        try {
            Thread.sleep(1);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        reply("@ready", Integer.parseInt(new File("/proc/self").getCanonicalFile().getName()));
        for (String line; (line = in.readLine()) != null; ) {
            try {
                reply("@ok", call(line.split(" ", -1)));
            } catch (InvocationTargetException e) {
                reply("@error", line + ": " + e.getCause());
            } catch (ReflectiveOperationException e) {
                reply("@error", line + ": " + e);
            }
        }
        System.exit(0);
    }

    /** Shows that the JVM still runs Java code. */
    public static String echo(String text) {
        return text;
    }

    public static void exit(int status) {
        System.exit(status);
    }

    public static void sleep(long millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    private static Object call(String[] request) throws ReflectiveOperationException, IOException {
        int dot = request[0].lastIndexOf('.');
        for (Method method : Class.forName(request[0].substring(0, dot)).getMethods()) {
            Class<?>[] types = method.getParameterTypes();
            if (method.getName().equals(request[0].substring(dot + 1)) && types.length == request.length - 1) {
                Object[] args = new Object[types.length];
                for (int i = 0; i < args.length; i++) {
                    args[i] = parse(types[i], URLDecoder.decode(request[i + 1], "UTF-8"));
                }
                return method.invoke(null, args);
            }
        }
        throw new NoSuchMethodException(request[0]);
    }

    private static Object parse(Class<?> type, String text) {
        if (type == int.class) return Integer.valueOf(text);
        if (type == long.class) return Long.valueOf(text);
        if (type == double.class) return Double.valueOf(text);
        if (type == boolean.class) return Boolean.valueOf(text);
        return text;
    }

    private static void reply(String status, Object value) {
        StringBuilder line = new StringBuilder(status).append(' ');
        json(line, value);
        byte[] bytes = line.append('\n').toString().getBytes();
        System.out.write(bytes, 0, bytes.length);
        System.out.flush();
    }

    private static void json(StringBuilder out, Object value) {
        String separator = "";
        if (value instanceof Map) {
            out.append('{');
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                quote(out.append(separator), entry.getKey().toString());
                json(out.append(':'), entry.getValue());
                separator = ",";
            }
            out.append('}');
        } else if (value instanceof Iterable) {
            out.append('[');
            for (Object element : (Iterable<?>) value) {
                json(out.append(separator), element);
                separator = ",";
            }
            out.append(']');
        } else if (value instanceof String) {
            quote(out, (String) value);
        } else {
            out.append(value);
        }
    }

    private static void quote(StringBuilder out, String text) {
        out.append('"');
        for (char c : text.toCharArray()) {
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                out.append("\\u").append(Integer.toHexString(0x10000 | c).substring(1));
            } else {
                out.append(c);
            }
        }
        out.append('"');
    }
}
