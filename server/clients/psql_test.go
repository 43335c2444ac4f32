//go:build clients

package clients

import "testing"

func TestPsqlQuery(t *testing.T) {
	winnow, postgres := twins(t, "")
	const script = "SELECT 1 AS one, 'a' AS letter, 1.50 AS price;"
	same(t, winnow.psql(t, script), postgres.psql(t, script))
}
