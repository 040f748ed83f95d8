import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A class loader that makes up empty classes. */
public class Plugins extends ClassLoader {
    private static final List<Plugins> loaders = new ArrayList<>();
    private static int serial;

    /** Defines and initialises classes, in a new loader, named prefix and a number never used before. */
    public static synchronized void define(String prefix, int count) throws Exception {
        Plugins loader = new Plugins();
        loaders.add(loader);
        for (int i = 0; i < count; i++) {
            String name = prefix + serial++;
            byte[] file = classFile(name);
            loader.defineClass(name, file, 0, file.length);
            Class.forName(name, true, loader);
        }
    }

    /** Does as define on a thread of the Crew, and returns its tid. */
    public static int defineOn(String thread, String prefix, int count) throws Exception {
        return Crew.run(thread, () -> define(prefix, count));
    }

    /** Lets the next collection unload every class defined so far. */
    public static synchronized void drop() {
        loaders.clear();
    }

    private static byte[] classFile(String name) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE);
        out.writeInt(52); // Java 8
        out.writeShort(5); // constants 1 to 4
        int constant = 1;
        for (String type : new String[] {name.replace('.', '/'), "java/lang/Object"}) {
            out.writeByte(1); // CONSTANT_Utf8
            out.writeUTF(type);
            out.writeByte(7); // CONSTANT_Class
            out.writeShort(constant);
            constant += 2;
        }
        out.writeShort(0x21); // ACC_PUBLIC | ACC_SUPER
        out.writeShort(2); // this class
        out.writeShort(4); // its superclass
        out.writeLong(0); // no interfaces, fields, methods or attributes
        return bytes.toByteArray();
    }
}
