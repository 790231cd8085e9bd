import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import java.util.StringJoiner;

/**
 * Plays the client scenario with any Hive or Kyuubi driver. The arguments are its class and a URL; the SQL is in the
 * environment.
 */
public final class JdbcScenario {
  private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);
  private static final String INSERT = "INSERT INTO TABLE people VALUES (?, ?, array(?))";

  private JdbcScenario() {
  }

  public static void main(String[] args) throws Exception {
    Class.forName(args[0]);
    String planOnlyUrl = args[1] + "#kyuubi.operation.plan.only.mode=parse";
    String planOnly = failure(() -> DriverManager.getConnection(planOnlyUrl, "ada", ""));
    say("plan only refused", planOnly.contains("statements would really run"));
    try (Connection connection = DriverManager.getConnection(args[1], "ada", "secret");
        Statement statement = connection.createStatement()) {
      define(statement, "CREATE DATABASE shop");
      connection.setSchema("shop");
      say("session", rows(statement.executeQuery(sql("SESSION"))));
      define(statement, sql("DDL"));
      try (PreparedStatement insert = connection.prepareStatement(INSERT)) {
        insert.setInt(1, 1);
        insert.setString(2, "O'Neil \u00e9\ud83d\ude00");
        insert.setString(3, "a\"b");
        say("updated", insert.executeUpdate());
      }
      say("inserted", rows(statement.executeQuery("SELECT * FROM people")));
      say("types", rows(statement.executeQuery(sql("TYPES"))));
      browse(connection);
      say("error", failure(() -> statement.execute(sql("ERROR"))));
      readLarge(statement);
      readStream(statement);
      say("cancelled", "");
      System.in.read();
    }
  }

  private static void define(Statement statement, String ddl) throws SQLException {
    if (statement.execute(ddl)) {
      throw new AssertionError("a result set from " + ddl);
    }
  }

  private static void browse(Connection connection) throws SQLException {
    DatabaseMetaData meta = connection.getMetaData();
    say("tables", rows(meta.getTables(null, "sh_p", "%", new String[] {"TABLE"}), "TABLE_NAME"));
    say("columns", rows(meta.getColumns(null, "shop", "people", "%"), "COLUMN_NAME", "TYPE_NAME"));
    say("metadata", String.join(" / ", meta.getDatabaseProductName(), connection.getSchema(),
        rows(meta.getCatalogs()), rows(meta.getSchemas(), "TABLE_SCHEM"), rows(meta.getTableTypes()),
        rows(meta.getTables(null, "kafka", null, null), "TABLE_NAME"),
        rows(meta.getColumns(null, null, "people", "%"), "NULLABLE", "REMARKS", "COLUMN_SIZE"),
        rows(meta.getPrimaryKeys(null, "shop", "people"), "COLUMN_NAME", "KEY_SEQ"),
        rows(meta.getCrossReference(null, "shop", "people", null, "shop", "people")),
        rows(meta.getFunctions(null, null, "nvl_"), "FUNCTION_NAME"),
        rows(meta.getTypeInfo(), "TYPE_NAME").substring(0, 14)));
    connection.setCatalog("tailgate");
    say("catalog", "[" + connection.getCatalog() + "]");
  }

  private static void readLarge(Statement statement) throws Exception {
    long count = 0;
    try (ResultSet rows = statement.executeQuery(sql("LARGE"))) {
      while (rows.next() && rows.getLong(1) == count && rows.getString(2).equals("row " + count)) {
        count++;
      }
      say("query id", queryId(statement).length());
    }
    say("large", count);
  }

  private static String queryId(Statement statement) throws ReflectiveOperationException {
    try {
      return (String) statement.getClass().getMethod("getQueryId").invoke(statement);
    } catch (NoSuchMethodException e) {
      return "";
    }
  }

  private static void readStream(Statement statement) throws SQLException {
    ResultSet stream = statement.executeQuery(sql("STREAM"));
    say("timeout", failure(stream::next));
    String outcome;
    do {
      outcome = failure(stream::next);
    } while (outcome.startsWith("HYT00"));
    say("resumed", outcome);
    say("stream", stream.getString(1));
    statement.cancel();
  }

  private interface Call {
    void run() throws SQLException;
  }

  private static String failure(Call call) {
    try {
      call.run();
      return "none";
    } catch (SQLException e) {
      return e.getSQLState() + " " + e.getErrorCode() + " " + e.getMessage().lines().findFirst().orElse("");
    }
  }

  private static String rows(ResultSet rows, String... columns) throws SQLException {
    try (rows) {
      StringJoiner all = new StringJoiner(";");
      int width = columns.length > 0 ? columns.length : rows.getMetaData().getColumnCount();
      while (rows.next()) {
        StringJoiner row = new StringJoiner("|");
        for (int i = 0; i < width; i++) {
          Object value = columns.length > 0 ? rows.getObject(columns[i]) : rows.getObject(i + 1);
          row.add(value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value));
        }
        all.add(row.toString());
      }
      return all.toString();
    }
  }

  private static String sql(String name) {
    return System.getenv("SQL_" + name);
  }

  private static void say(String step, Object outcome) {
    OUT.println("@" + step + ": " + outcome);
  }
}
