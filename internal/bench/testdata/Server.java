import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.atomic.LongAdder;
import jdk.jfr.Configuration;
import jdk.jfr.Recording;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/**
 * Tomcat on a free loopback port, serving a small generated page. It answers each line of its stdin with the
 * requests so far, and ends with that. The lines "default" and "profile" start JFR, and "stop" stops it.
 */
public class Server {
    private static final LongAdder REQUESTS = new LongAdder();

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(args[0]);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", new HttpServlet() {
            @Override
            protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
                StringBuilder page = new StringBuilder("[");
                for (int i = 0; i < 50; i++) {
                    page.append("{\"order\":").append(i).append(",\"total\":").append(i * 1.25).append("},");
                }
                response.setContentType("application/json");
                response.getWriter().write(page.append("{}]").toString());
                REQUESTS.increment();
            }
        });
        context.addServletMappingDecoded("/", "orders");
        tomcat.start();
        System.out.println("port " + tomcat.getConnector().getLocalPort());
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        Recording recording = null;
        for (String line; (line = in.readLine()) != null; ) {
            if (line.equals("stop")) {
                recording.close();
            } else if (!line.isEmpty()) {
                recording = new Recording(Configuration.getConfiguration(line));
                recording.start();
            }
            System.out.println("requests " + REQUESTS.sum());
        }
        System.exit(0);
    }
}
