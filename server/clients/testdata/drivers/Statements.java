import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.*;
import java.util.Arrays;
import org.postgresql.PGConnection;

public class Statements {
    public static void main(String[] args) throws Exception {
        String url = "jdbc:postgresql://" + args[0] + ":" + args[1] + "/" + args[2] + "?user=postgres&ApplicationName=test";
        try (Connection conn = DriverManager.getConnection(url)) {
            System.out.println(conn.isValid(10) + " " + conn.getSchema() + " " + conn.getTransactionIsolation());
            preparedTenTimes(conn);
            batches(conn);
            fetchSize(conn);
            cancel(conn);
        }
        try (Connection conn = DriverManager.getConnection(url + "&reWriteBatchedInserts=true&autosave=always")) {
            batches(conn);
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                Object value = rows.getObject(i);
                System.out.print((value instanceof byte[] bytes ? Arrays.toString(bytes) : value) + " | ");
            }
            System.out.println();
        }
    }

    // From the sixth run the statement is named and its results are binary.
    static void preparedTenTimes(Connection conn) throws SQLException {
        PreparedStatement query = conn.prepareStatement(
            "SELECT *, price * ? AS scaled FROM kinds WHERE whole = ? OR day > ? OR moment = ? OR big = ANY (?) ORDER BY whole");
        for (int run = 0; run < 10; run++) {
            query.setBigDecimal(1, new BigDecimal("1.5"));
            query.setInt(2, 2 + run % 2);
            query.setDate(3, Date.valueOf("2030-01-01"));
            query.setTimestamp(4, Timestamp.valueOf("2030-01-01 00:00:00"));
            query.setArray(5, conn.createArrayOf("int8", new Long[] {7L}));
            print(query.executeQuery());
        }
        ResultSetMetaData columns = query.getMetaData();
        for (int i = 1; i <= columns.getColumnCount(); i++) {
            System.out.println(columns.getTableName(i) + "." + columns.getColumnName(i) + " " + columns.getColumnTypeName(i)
                + " " + columns.getPrecision(i) + " " + columns.getScale(i) + " " + columns.isNullable(i));
        }
    }

    static void batches(Connection conn) throws Exception {
        conn.setAutoCommit(false);
        PreparedStatement insert = conn.prepareStatement("INSERT INTO notes (body, day, price) VALUES (?, ?, ?)");
        for (int i = 0; i < 300; i++) {
            insert.setString(1, "note " + i);
            insert.setObject(2, java.time.LocalDate.ofEpochDay(i));
            insert.setDouble(3, i / 8.0);
            insert.addBatch();
        }
        System.out.println(Arrays.stream(insert.executeBatch()).sum());
        Statement plain = conn.createStatement();
        plain.executeUpdate("INSERT INTO notes (body) VALUES ('key')", Statement.RETURN_GENERATED_KEYS);
        print(plain.getGeneratedKeys());
        Savepoint before = conn.setSavepoint();
        try {
            plain.addBatch("DELETE FROM notes WHERE id > 1");
            plain.addBatch("INSERT INTO notes (id) VALUES (1)");
            plain.executeBatch();
        } catch (BatchUpdateException e) {
            System.out.println(e.getSQLState());
            conn.rollback(before);
        }
        System.out.println(conn.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY notes (body) FROM STDIN", new StringReader("a\nb\n")));
        conn.commit();
        print(plain.executeQuery("SELECT count(*), max(day), sum(price) FROM notes"));
        conn.setAutoCommit(true);
    }

    static void fetchSize(Connection conn) throws SQLException {
        conn.setReadOnly(true);
        conn.setTransactionIsolation(Connection.TRANSACTION_READ_UNCOMMITTED);
        conn.setAutoCommit(false);
        Statement outer = conn.createStatement(), inner = conn.createStatement();
        outer.setFetchSize(700);
        inner.setMaxRows(2);
        long sum = 0;
        for (ResultSet rows = outer.executeQuery("SELECT n FROM numbers ORDER BY n"); rows.next(); sum += rows.getInt(1)) {
            if (rows.getInt(1) % 2000 == 0) {
                print(inner.executeQuery("SELECT n FROM numbers ORDER BY n DESC"));
            }
        }
        System.out.println(sum);
        conn.setAutoCommit(true);
    }

    static void cancel(Connection conn) throws SQLException {
        Statement slow = conn.createStatement();
        slow.setQueryTimeout(1);
        try {
            slow.execute("SELECT pg_sleep(60)");
        } catch (SQLException e) {
            System.out.println(e.getSQLState() + " " + conn.isValid(10));
        }
    }
}
