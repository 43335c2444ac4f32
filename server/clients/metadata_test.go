//go:build clients

package clients

import "testing"

func TestJDBCMetadata(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "schema.sql"))
	output := func(d database) string {
		return run(t, "", "java", "-cp", jdbcJar, "testdata/Metadata.java", d.jdbcURL())
	}
	same(t, output(winnow), output(postgres))
}

func TestSQLAlchemyReflection(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "schema.sql"))
	output := func(d database) string { return run(t, "", python, "testdata/reflection.py", d.url()) }
	same(t, output(winnow), output(postgres))
}
