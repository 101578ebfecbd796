import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.FutureTask;
import org.apache.hive.jdbc.HiveStatement;

/**
 * Checks the server with whichever Hive JDBC driver is on the class path.
 *
 * <p>Run as {@code java WithJdbc.java TYPES_FILE NAME=URL...}, on a server whose default database
 * holds TPC-H. It prints {@code ok NAME} or {@code FAILED NAME: REASON} for each check.
 */
public class WithJdbc {
  static final String ENDLESS =
      "SELECT sum(a.l_quantity * b.l_quantity + c.l_quantity)"
          + " FROM lineitem a, lineitem b, lineitem c";
  static final String SETTINGS =
      "?hive.server2.long.polling.timeout=100ms;spark.sql.session.timeZone=Europe/Paris#answer=42";
  static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

  interface Check {
    void run(Connection connection) throws Exception;
  }

  interface Action {
    void run() throws Exception;
  }

  public static void main(String[] arguments) throws Exception {
    Class.forName("org.apache.hive.jdbc.HiveDriver");
    for (int i = 1; i < arguments.length; i++) {
      String name = arguments[i].split("=", 2)[0];
      String url = arguments[i].split("=", 2)[1];
      check(name + " session", url, WithJdbc::session);
      check(name + " paging", url, WithJdbc::paging);
      check(name + " errors", url, WithJdbc::errors);
      check(name + " missing database", url, unused -> missingDatabase(url));
      check(name + " logs and cancel", url, WithJdbc::logsAndCancel);
      check(name + " timeout", url, WithJdbc::timeout);
      check(name + " catalog metadata", url, WithJdbc::catalogMetadata);
      check(name + " fixed metadata", url, WithJdbc::fixedMetadata);
    }
    String firstUrl = arguments[1].split("=", 2)[1];
    List<String> types = Files.readAllLines(Path.of(arguments[0]));
    for (String line : types.subList(1, types.size())) {
      String[] cells = line.split("\t");
      check("type of " + cells[0], firstUrl, c -> type(c, cells[0], cells[1], cells[2]));
    }
    // Hive JDBC 4 leaves a thread running.
    System.exit(0);
  }

  static Connection connect(String url) throws SQLException {
    return DriverManager.getConnection(url + SETTINGS, "ada", "unused");
  }

  static void check(String name, String url, Check check) {
    try (Connection connection = connect(url)) {
      check.run(connection);
    } catch (Exception | AssertionError error) {
      OUT.println("FAILED " + name + ": " + error.toString().replace('\n', ' '));
      return;
    }
    OUT.println("ok " + name);
  }

  static void session(Connection connection) throws SQLException {
    expect(connection.isValid(10), true);
    // Older drivers refuse this without asking the server.
    if (connection.getMetaData().getDriverMajorVersion() >= 4) {
      connection.setClientInfo("ApplicationName", "interop");
    }
    expect(connection.getSchema(), "default");
    expect(query(connection, "SELECT current_user(), ${answer}"), List.of("ada|42"));
    String sql = "SELECT r_regionkey FROM region WHERE r_name = ?";
    PreparedStatement prepared = connection.prepareStatement(sql);
    prepared.setString(1, "ASIA");
    expect(rows(prepared.executeQuery()), List.of("2"));
    expect(query(connection, "USE default"), List.of());
  }

  static void paging(Connection connection) throws SQLException {
    Statement statement =
        connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY);
    statement.setFetchSize(7);
    ResultSet result = statement.executeQuery("SELECT n_nationkey FROM nation ORDER BY 1");
    List<String> expected = new ArrayList<>();
    for (int key = 0; key < 25; key++) {
      expected.add(String.valueOf(key));
    }
    expect(rows(result), expected);
    result.beforeFirst();
    expect(rows(result), expected);
  }

  static void errors(Connection connection) throws SQLException {
    expect(failure(() -> query(connection, "SELEC 1")).getSQLState(), "42601");
    SQLException missing = failure(() -> query(connection, "SELECT * FROM nope"));
    expect(missing.getSQLState(), "42P01");
    expect(missing.getMessage().contains("[TABLE_OR_VIEW_NOT_FOUND]"), true);
    expect(query(connection, "SELECT 1"), List.of("1"));
  }

  static void missingDatabase(String url) {
    SQLException refused = failure(() -> connect(url.replace("/default", "/nope")));
    expect(refused.getMessage().contains("SCHEMA_NOT_FOUND"), true);
  }

  static void logsAndCancel(Connection connection) throws Exception {
    HiveStatement statement = (HiveStatement) connection.createStatement();
    FutureTask<SQLException> running =
        new FutureTask<>(() -> failure(() -> statement.execute(ENDLESS)));
    new Thread(running).start();
    while (!running.isDone() && statement.getQueryLog().isEmpty()) {
      Thread.sleep(50);
    }
    statement.cancel();
    expect(running.get().getSQLState(), "01000");
    expect(query(connection, "SELECT 1"), List.of("1"));
  }

  static void timeout(Connection connection) throws SQLException {
    Statement statement = connection.createStatement();
    statement.setQueryTimeout(1);
    expect(failure(() -> statement.execute(ENDLESS)).getClass(), SQLTimeoutException.class);
  }

  static void catalogMetadata(Connection connection) throws SQLException {
    DatabaseMetaData metadata = connection.getMetaData();
    expect(rows(metadata.getSchemas(null, "def%"), "TABLE_SCHEM"), List.of("default"));
    expect(
        rows(metadata.getTables(null, "default", "%ion", null), "TABLE_NAME", "TABLE_TYPE"),
        List.of("nation|TABLE", "region|TABLE"));
    query(connection, "CREATE TEMPORARY VIEW mine AS SELECT 1");
    String[] views = {"VIEW"};
    expect(
        rows(metadata.getTables(null, "%", "%", views), "TABLE_SCHEM", "TABLE_NAME"),
        List.of("null|mine"));
    ResultSet columns = metadata.getColumns(null, null, "orders", "o\\_totalprice");
    expect(
        rows(columns, "DATA_TYPE", "TYPE_NAME", "DECIMAL_DIGITS", "ORDINAL_POSITION"),
        List.of("3|DECIMAL(15,2)|2|4"));
    expect(rows(metadata.getFunctions(null, null, "uppe_"), "FUNCTION_NAME"), List.of("upper"));
  }

  static void fixedMetadata(Connection connection) throws SQLException {
    DatabaseMetaData metadata = connection.getMetaData();
    expect(metadata.getDatabaseProductName(), "Spark SQL");
    expect(metadata.getDatabaseProductVersion().startsWith("4."), true);
    expect(rows(metadata.getCatalogs()), List.of());
    expect(rows(metadata.getTableTypes()), List.of("TABLE", "VIEW"));
    List<String> types = rows(metadata.getTypeInfo(), "TYPE_NAME", "DATA_TYPE", "PRECISION");
    expect(types.containsAll(List.of("DECIMAL|3|38", "STRING|12|null")), true);
    expect(rows(metadata.getPrimaryKeys(null, "default", "nation")), List.of());
    expect(
        rows(metadata.getCrossReference(null, "default", "region", null, "default", "nation")),
        List.of());
  }

  static void type(Connection connection, String expression, String type, String text)
      throws SQLException {
    ResultSet result = connection.createStatement().executeQuery("SELECT " + expression);
    expect(result.next(), true);
    String name = result.getMetaData().getColumnTypeName(1).toUpperCase();
    expect(name.equals("VOID") ? "NULL" : name, type);
    Object value = result.getObject(1);
    String shown = value == null ? "NULL" : result.getString(1);
    if (value instanceof BigDecimal decimal) {
      shown = decimal.toPlainString();
    } else if (type.equals("TIMESTAMP")) {
      shown = shown.replaceAll("\\.0$", "");
    }
    expect(shown, text);
  }

  static List<String> query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return rows(statement.executeQuery(sql));
    }
  }

  /** Each row's named columns, or all of them, joined by bars. */
  static List<String> rows(ResultSet result, String... names) throws SQLException {
    List<String> rows = new ArrayList<>();
    int width = names.length > 0 ? names.length : result.getMetaData().getColumnCount();
    while (result.next()) {
      List<String> cells = new ArrayList<>();
      for (int i = 0; i < width; i++) {
        cells.add(names.length > 0 ? result.getString(names[i]) : result.getString(i + 1));
      }
      rows.add(String.join("|", cells));
    }
    return rows;
  }

  static SQLException failure(Action action) {
    try {
      action.run();
    } catch (SQLException error) {
      return error;
    } catch (Exception error) {
      throw new AssertionError(error);
    }
    throw new AssertionError("expected an SQLException");
  }

  static void expect(Object actual, Object expected) {
    if (!Objects.equals(actual, expected)) {
      throw new AssertionError("expected " + expected + ", got " + actual);
    }
  }
}
