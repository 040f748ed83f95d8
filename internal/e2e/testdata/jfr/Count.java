import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Prints how many events of each type RecordingFile finds in the given files. Run it as source. */
public class Count {
    public static void main(String[] files) throws Exception {
        Map<String, Integer> counts = new TreeMap<>();
        for (String file : files) {
            for (RecordedEvent event : RecordingFile.readAllEvents(Path.of(file))) {
                String text = event.toString(); // follows every reference
                counts.merge(text.substring(0, text.indexOf(' ')), 1, Integer::sum);
            }
        }
        counts.forEach((name, count) -> System.out.println(" " + name + " " + count));
    }
}
