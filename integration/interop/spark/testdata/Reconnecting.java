import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;

/**
 * Connects, queries and disconnects with each driver on a thread of its own, until its input is closed, and prints a
 * line each time. Its arguments: a URL, a query, and for each driver a name, a class and a class path.
 */
public final class Reconnecting {
  private static volatile boolean stopping;

  public static void main(String[] args) throws Exception {
    List<Thread> clients = new ArrayList<>();
    for (int i = 2; i < args.length; i += 3) {
      String name = args[i];
      ClassLoader loader = loaderOf(args[i + 2]);
      Driver driver = (Driver) loader.loadClass(args[i + 1]).getConstructor().newInstance();
      Thread client = new Thread(() -> {
        while (!stopping) {
          System.out.println("@" + name + " " + visit(driver, args[0], args[1]));
        }
      });
      client.setContextClassLoader(loader);
      client.start();
      clients.add(client);
    }
    System.in.readAllBytes();
    stopping = true;
    for (Thread client : clients) {
      client.join();
    }
    System.exit(0);
  }

  /** The drivers' jars have classes of the same names. */
  private static ClassLoader loaderOf(String classPath) throws Exception {
    List<URL> jars = new ArrayList<>();
    for (String jar : classPath.split(":")) {
      jars.add(Path.of(jar).toUri().toURL());
    }
    return new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
  }

  private static String visit(Driver driver, String url, String query) {
    String step = "connect";
    try (Connection connection = driver.connect(url, new Properties())) {
      step = "query";
      try (Statement statement = connection.createStatement(); ResultSet rows = statement.executeQuery(query)) {
        String answer = rows.next() ? rows.getString(1) : "nothing";
        step = "close";
        return "ok " + answer;
      }
    } catch (SQLException | RuntimeException failure) {
      StringBuilder causes = new StringBuilder();
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
        causes.append(" / ").append(cause);
      }
      return step + "-failed" + causes.toString().replace('\n', ' ');
    }
  }
}
