package writetest

import (
	"strings"
	"testing"
)

func TestWritesNeedPrivileges(t *testing.T) {
	_, owner, user := startPair(t)
	owner.run("CREATE ROLE clerk; CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY); GRANT INSERT ON numbered TO clerk")
	user.run("SET ROLE clerk")
	user.expect("INSERT INTO numbered DEFAULT VALUES", "INSERT 0 1")
	for sql, needed := range map[string][]string{
		"INSERT INTO t VALUES (7)":                                             {"INSERT"},
		"INSERT INTO t VALUES (7) RETURNING t":                                 {"INSERT", "SELECT"},
		"INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET v = 0":        {"INSERT", "SELECT", "UPDATE"},
		"UPDATE t SET v = 0":                                                   {"UPDATE"},
		"UPDATE t SET v = (SELECT k)":                                          {"UPDATE", "SELECT"},
		"DELETE FROM t WHERE id = 1":                                           {"DELETE", "SELECT"},
		"SELECT 1 FROM t FOR SHARE":                                            {"SELECT", "UPDATE"},
		"MERGE INTO t USING (SELECT 1 x) s ON id = x WHEN MATCHED THEN DELETE": {"SELECT", "DELETE"},
	} {
		owner.run("REVOKE ALL ON t FROM clerk; GRANT " + strings.Join(needed, ", ") + " ON t TO clerk")
		user.expect("BEGIN; "+sql+"; ROLLBACK", "ROLLBACK")
		for _, privilege := range needed {
			owner.run("GRANT ALL ON t TO clerk; REVOKE " + privilege + " ON t FROM clerk")
			user.expect(sql, "42501")
		}
	}
	user.expect("COPY numbered FROM 'numbers.csv'", "42501")
}
