import java.sql.*;
import java.util.*;

/** Prints what a BI tool's schema sync asks of DatabaseMetaData. */
public class Metadata {
    static void print(String title, ResultSet rows) throws SQLException {
        System.out.println("== " + title);
        List<String> lines = new ArrayList<>();
        ResultSetMetaData shape = rows.getMetaData();
        while (rows.next()) {
            StringJoiner line = new StringJoiner(" ");
            for (int i = 1; i <= shape.getColumnCount(); i++) {
                line.add(shape.getColumnLabel(i) + "=" + rows.getString(i));
            }
            lines.add(line.toString());
        }
        // The driver's queries leave ties in any order.
        lines.stream().sorted().forEach(System.out::println);
    }

    static void describe(DatabaseMetaData meta, String schema, String table) throws SQLException {
        print("primary key of " + table, meta.getPrimaryKeys(null, schema, table));
        print("keys from " + table, meta.getImportedKeys(null, schema, table));
        print("keys to " + table, meta.getExportedKeys(null, schema, table));
        print("row identifier of " + table, meta.getBestRowIdentifier(null, schema, table, 0, true));
        print("column privileges of " + table, meta.getColumnPrivileges(null, schema, table, "%"));
        // CARDINALITY and PAGES are left out: they are estimates.
        ResultSet indexes = meta.getIndexInfo(null, schema, table, false, true);
        while (indexes.next()) {
            for (String column : "NON_UNIQUE INDEX_NAME TYPE ORDINAL_POSITION COLUMN_NAME ASC_OR_DESC FILTER_CONDITION".split(" ")) {
                System.out.print(indexes.getString(column) + " ");
            }
            System.out.println();
        }
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0])) {
            DatabaseMetaData meta = connection.getMetaData();
            System.out.println(meta.getDatabaseMajorVersion() + " " + meta.getUserName() + " " + meta.getMaxColumnsInIndex() + " "
                + meta.getMaxTableNameLength() + " " + meta.getDefaultTransactionIsolation() + " " + connection.getSchema());
            System.out.println(new TreeSet<>(Arrays.asList(meta.getSQLKeywords().split(","))));
            print("catalogs", meta.getCatalogs());
            for (String schema : List.of("public", "shop")) {
                print("schema", meta.getSchemas(null, schema));
                print("tables", meta.getTables(null, schema, "%", null));
                print("columns", meta.getColumns(null, schema, "%", "%"));
                print("privileges", meta.getTablePrivileges(null, schema, "%"));
                print("functions", meta.getFunctions(null, schema, "%"));
                print("procedures", meta.getProcedures(null, schema, "%"));
                print("types", meta.getUDTs(null, schema, "%", null));
            }
            print("arguments", meta.getFunctionColumns(null, "shop", "%", "%"));
            describe(meta, "public", "customers");
            describe(meta, "public", "Odd Name");
            describe(meta, "shop", "orders");
            print("cross reference", meta.getCrossReference(null, "public", "customers", null, "shop", "orders"));

            for (ResultSet types = meta.getTypeInfo(); types.next(); ) {
                if (types.getString(1).equals("numeric")) {
                    System.out.println("numeric " + types.getInt("DATA_TYPE") + " " + types.getInt("PRECISION"));
                }
            }
            ResultSetMetaData shape = connection.createStatement().executeQuery("SELECT *, 1 FROM customers").getMetaData();
            for (int i = 1; i <= shape.getColumnCount(); i++) {
                System.out.println(shape.getTableName(i) + " " + shape.getColumnName(i) + " " + shape.getColumnTypeName(i) + " "
                    + shape.getPrecision(i) + " " + shape.isNullable(i) + " " + shape.isAutoIncrement(i));
            }
        }
    }
}
