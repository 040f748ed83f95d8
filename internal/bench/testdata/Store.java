import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Tomcat, HikariCP and H2 on a free loopback port, with a fault behind each path. It ends with its stdin. */
public class Store {
    static HikariDataSource database;
    static ServerSocket silent;
    static volatile long result;

    static long work(long nanos) {
        long sum = 0;
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end; ) {
            for (int i = 0; i < 2000; i++) sum = sum * 31 + i;
        }
        return sum;
    }

    static final class OrderDao {
        static String load() throws Exception {
            try (Connection connection = database.getConnection();
                    PreparedStatement query = connection.prepareStatement("select sum(total) from orders where customer = ?")) {
                query.setInt(1, ThreadLocalRandom.current().nextInt(100));
                try (ResultSet rows = query.executeQuery()) {
                    rows.next();
                    return rows.getString(1);
                }
            }
        }

        static void export() throws Exception {
            try (Connection connection = database.getConnection()) {
                Thread.sleep(200);
            }
        }
    }

    static final class Coupons {
        static final Pattern CODE = Pattern.compile("(.*a){20}b");

        static boolean valid(String code) {
            return CODE.matcher(code).matches();
        }
    }

    static final class Inventory {
        synchronized void reserve() {
            result = work(5_000_000);
        }
    }

    static final class Prices {
        final ReentrantLock lock = new ReentrantLock();

        void reprice() {
            lock.lock();
            try {
                result = work(5_000_000);
            } finally {
                lock.unlock();
            }
        }
    }

    static final class Account {
        synchronized void transfer(Account to) throws InterruptedException {
            Thread.sleep(1);
            to.deposit();
        }

        synchronized void deposit() {
            result++;
        }
    }

    static final class Payments {
        static int charge() throws IOException {
            try (Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort())) {
                socket.getOutputStream().write('?');
                return socket.getInputStream().read();
            }
        }
    }

    static final class Session {
        synchronized void refresh() throws InterruptedException {
            Thread.sleep(50);
        }
    }

    static final Inventory INVENTORY = new Inventory();
    static final Prices PRICES = new Prices();
    static final Account[] ACCOUNTS = {new Account(), new Account()};

    static String answer(String path) throws Exception {
        int side = ThreadLocalRandom.current().nextInt(2);
        switch (path) {
            case "/regex" -> Coupons.valid("a".repeat(60));
            case "/monitor" -> INVENTORY.reserve();
            case "/lock" -> PRICES.reprice();
            case "/deadlock" -> ACCOUNTS[side].transfer(ACCOUNTS[1 - side]);
            case "/downstream" -> Payments.charge();
            case "/connections" -> OrderDao.export();
            case "/pinned" -> new Session().refresh();
            default -> {}
        }
        return OrderDao.load();
    }

    /** The arguments are a directory, and whether to use virtual threads. */
    public static void main(String[] args) throws Exception {
        silent = new ServerSocket(0, 1000, InetAddress.getLoopbackAddress());
        HikariConfig config = new HikariConfig();
        config.setJdbcUrl("jdbc:h2:mem:store");
        config.setMaximumPoolSize(10);
        database = new HikariDataSource(config);
        try (Connection connection = database.getConnection(); Statement statement = connection.createStatement()) {
            statement.execute("create table orders as select x id, mod(x, 100) customer, x * 3 total from system_range(1, 2000)");
        }
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(args[0]);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", "32");
        tomcat.getConnector().setProperty("useVirtualThreads", args[1]);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "store", new HttpServlet() {
            @Override
            protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
                try {
                    response.getWriter().write(answer(request.getRequestURI()));
                } catch (Exception e) {
                    response.sendError(500);
                }
            }
        });
        context.addServletMappingDecoded("/", "store");
        tomcat.start();
        System.out.println("ports " + tomcat.getConnector().getLocalPort() + " " + silent.getLocalPort());
        System.in.read();
        Runtime.getRuntime().halt(0);
    }
}
