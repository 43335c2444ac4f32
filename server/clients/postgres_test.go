//go:build clients

package clients

import (
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

// newPostgres starts a PostgreSQL that lasts as long as the test.
// Each test has its own, so that the names of databases and roles can be the same as in Winnow.
func newPostgres(t *testing.T) database {
	t.Helper()
	postgres, err := servertest.StartPostgres()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(postgres.Stop)
	return database{"127.0.0.1", postgres.Port, "postgres"}
}
