import java.sql.*;

public class Login {
    public static void main(String[] args) throws SQLException {
        String url = "jdbc:postgresql://" + args[0] + ":" + args[1] + "/postgres?sslmode=verify-full&sslrootcert=" + args[2];
        try (Connection conn = DriverManager.getConnection(url, "ann", "s\u00e9same")) {
            ResultSet rows = conn.createStatement().executeQuery("SELECT current_user, version FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
            rows.next();
            System.out.println("jdbc " + rows.getString(1) + " " + rows.getString(2));
        }
        try {
            DriverManager.getConnection(url, "ann", "barley");
        } catch (SQLException e) {
            System.out.println(e.getSQLState().equals("28P01") ? "refused" : e);
        }
    }
}
