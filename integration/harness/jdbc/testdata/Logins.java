import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/**
 * Says who each URL logs in as, and how many rows of several pages it gets. Its arguments: a driver's class, and the
 * URLs.
 */
public class Logins {
    public static void main(String[] args) throws Exception {
        Class.forName(args[0]);
        for (int i = 1; i < args.length; i++) {
            try (Connection connection = DriverManager.getConnection(args[i]);
                    Statement statement = connection.createStatement()) {
                statement.setFetchSize(2);
                String padding = "long ".repeat(100_000);
                ResultSet rows = statement.executeQuery("SELECT current_user(), range FROM range(3) -- " + padding);
                String user = "";
                int count = 0;
                while (rows.next() && rows.getInt(2) == count) {
                    user = rows.getString(1);
                    count++;
                }
                System.out.println("@" + (i - 1) + ": " + user + " " + count);
            } catch (SQLException failure) {
                System.out.println("@" + (i - 1) + ": " + failure.getMessage() + " / " + failure.getCause());
            }
        }
    }
}
