import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on a free loopback port, serving a small generated page. It ends with its stdin. */
public class Server {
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
            }
        });
        context.addServletMappingDecoded("/", "orders");
        tomcat.start();
        System.out.println("port " + tomcat.getConnector().getLocalPort());
        System.in.read();
        System.exit(0);
    }
}
