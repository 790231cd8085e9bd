import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.StringJoiner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.hive.jdbc.HiveBaseResultSet;
import org.apache.hive.jdbc.HiveConnection;
import org.apache.hive.jdbc.HiveStatement;
import org.apache.hive.service.cli.RowSetFactory;
import org.apache.hive.service.rpc.thrift.TCLIService;
import org.apache.hive.service.rpc.thrift.TCancelOperationReq;
import org.apache.hive.service.rpc.thrift.TFetchResultsResp;
import org.apache.hive.service.rpc.thrift.TOperationHandle;
import org.apache.hive.service.rpc.thrift.TStatus;
import org.apache.hive.service.rpc.thrift.TStatusCode;

/**
 * Lets the Go tests drive the stock Hive JDBC driver. Each socket to it is one JDBC connection. Each line of input is
 * a command with tabs between its parts, and each answer ends with the line "done".
 *
 * <p>"cancel" and "interrupt" overtake the command that runs, and have no answer. If one fails, the socket is closed.
 */
public final class JdbcRemote {
  private final PrintStream out;
  private volatile String url;
  private volatile Statement statement;
  private Connection connection;
  private ResultSet rows;
  private boolean showFetches;

  private JdbcRemote(Socket socket) throws IOException {
    out = new PrintStream(new BufferedOutputStream(socket.getOutputStream()), false, StandardCharsets.UTF_8);
  }

  public static void main(String[] args) throws IOException {
    try (ServerSocket listener = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
      System.out.println("listening on 127.0.0.1:" + listener.getLocalPort());
      while (true) {
        Socket socket = listener.accept();
        new Thread(() -> serve(socket)).start();
      }
    }
  }

  private static void serve(Socket socket) {
    ExecutorService worker = Executors.newSingleThreadExecutor();
    try (socket) {
      socket.setTcpNoDelay(true);
      JdbcRemote remote = new JdbcRemote(socket);
      BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        String[] command = line.split("\t");
        switch (command[0]) {
          case "cancel" -> remote.cancelFromSecondConnection();
          case "interrupt" -> remote.interrupt();
          default -> worker.execute(() -> remote.answer(command));
        }
      }
      worker.execute(() -> remote.answer("disconnect"));
    } catch (Exception e) {
      e.printStackTrace();
    } finally {
      worker.shutdown();
    }
  }

  private void answer(String... command) {
    try {
      run(command);
    } catch (SQLException e) {
      String cause = e.getCause() == null ? "none" : e.getCause().getClass().getName();
      out.printf("error %s state=%s code=%d cause=%s %s%n",
          e.getClass().getSimpleName(), e.getSQLState(), e.getErrorCode(), cause, e.getMessage());
    } catch (ReflectiveOperationException | RuntimeException e) {
      e.printStackTrace(out);
    }
    out.println("done");
    out.flush();
  }

  private void run(String[] command) throws SQLException, ReflectiveOperationException {
    switch (command[0]) {
      case "connect" -> {
        url = command[1];
        connection = DriverManager.getConnection(url, url.contains(";user=") ? null : "ada", "");
        observeFetches();
      }
      case "disconnect" -> connection.close();
      case "execute" -> {
        statement = connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY);
        statement.setFetchSize(Integer.parseInt(command[1]));
        statement.setQueryTimeout(Integer.parseInt(command[2]));
        rows = statement.execute(command[3]) ? statement.getResultSet() : null;
        out.println(rows == null ? "updated " + statement.getUpdateCount() : "result set");
      }
      case "prepare" -> {
        PreparedStatement prepared = connection.prepareStatement(command[1]);
        for (int i = 2; i < command.length; i++) {
          prepared.setString(i - 1, command[i]);
        }
        rows = prepared.executeQuery();
      }
      case "tables" -> rows = connection.getMetaData().getTables(null, command[1], "%", null);
      case "columns" -> rows = connection.getMetaData().getColumns(null, null, command[1], "%");
      case "schemas" -> rows = connection.getMetaData().getSchemas();
      case "functions" -> rows = connection.getMetaData().getFunctions(null, null, command[1]);
      case "keys" -> rows = connection.getMetaData().getPrimaryKeys(null, null, command[1]);
      case "references" -> rows = connection.getMetaData().getCrossReference(null, null, null, null, null, command[1]);
      case "schema" -> out.println(connection.getSchema());
      case "types" -> types();
      case "log" -> ((HiveStatement) statement).getQueryLog().forEach(out::println);
      case "rewind" -> rows.beforeFirst();
      case "close" -> statement.close();
      case "showFetches" -> showFetches = true;
      // This driver asks for the operation's status before each row, but only while the result knows its statement.
      case "noStatusPerRow" -> open(HiveBaseResultSet.class, "statement").set(rows, null);
      case "next" -> next(Integer.parseInt(command[1]));
      case "skip" -> skip(Integer.parseInt(command[1]));
      default -> throw new IllegalArgumentException(command[0]);
    }
  }

  private void types() throws SQLException {
    ResultSetMetaData columns = rows.getMetaData();
    StringJoiner types = new StringJoiner(" ");
    for (int i = 1; i <= columns.getColumnCount(); i++) {
      String name = columns.getColumnTypeName(i);
      if (name.equals("decimal")) {
        name += "(" + columns.getPrecision(i) + "," + columns.getScale(i) + ")";
      }
      types.add(name);
    }
    out.println(types);
  }

  private void next(int count) throws SQLException {
    int width = rows.getMetaData().getColumnCount();
    for (int i = 0; i < count; i++) {
      if (!rows.next()) {
        out.println("end");
        return;
      }
      StringJoiner row = new StringJoiner("|");
      for (int column = 1; column <= width; column++) {
        Object value = rows.getObject(column);
        row.add(value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value));
      }
      out.println(row);
    }
  }

  private void skip(int count) throws SQLException {
    int skipped = 0;
    while (skipped < count && rows.next()) {
      skipped++;
    }
    out.println("skipped " + skipped);
  }

  /** JDBC shows neither the size of a fetch nor hasMoreRows, so they are read off the driver's own calls. */
  private void observeFetches() throws ReflectiveOperationException {
    Field field = open(HiveConnection.class, "client");
    Object client = field.get(connection);
    Class<?>[] types = {TCLIService.Iface.class};
    field.set(connection, Proxy.newProxyInstance(getClass().getClassLoader(), types, (proxy, method, arguments) -> {
      Object reply = method.invoke(client, arguments);
      if (showFetches && reply instanceof TFetchResultsResp fetch && fetch.isSetResults()) {
        int size = RowSetFactory.create(fetch.getResults(), ((HiveConnection) connection).getProtocol()).numRows();
        out.printf("fetched %d hasMoreRows=%b%n", size, fetch.isHasMoreRows());
      }
      return reply;
    }));
  }

  /** Until the driver has the statement's handle, its cancel() sends nothing. */
  private void interrupt() throws Exception {
    while (open(HiveStatement.class, "stmtHandle").get(statement) == null) {
      Thread.sleep(1);
    }
    statement.cancel();
  }

  /** Statement.cancel() would queue behind the blocked fetch, on the connection's lock. */
  private void cancelFromSecondConnection() throws Exception {
    try (Connection second = DriverManager.getConnection(url, "ada", "")) {
      TOperationHandle handle = (TOperationHandle) open(HiveStatement.class, "stmtHandle").get(statement);
      TCLIService.Iface client = (TCLIService.Iface) open(HiveConnection.class, "client").get(second);
      TStatus status = client.CancelOperation(new TCancelOperationReq(handle)).getStatus();
      if (status.getStatusCode() != TStatusCode.SUCCESS_STATUS) {
        throw new SQLException("the cancel was refused: " + status);
      }
    }
  }

  private static Field open(Class<?> type, String name) throws NoSuchFieldException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
