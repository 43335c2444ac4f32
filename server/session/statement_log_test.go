package session

import (
	"strings"
	"testing"
)

func TestLoggable(t *testing.T) {
	long := strings.Repeat("x", maxLoggedText-20)
	for sql, want := range map[string]string{
		"SELECT password_changed, tokens FROM secrets":           "SELECT password_changed, tokens FROM secrets",
		"SELECT * FROM read_csv('s3://b/k') WHERE a = 'x:y@z'":   "SELECT * FROM read_csv('s3://b/k') WHERE a = 'x:y@z'",
		"alter\nROLE bi /**/ Password/**/'hush'":                 "alter\nROLE bi /**/ Password ...",
		"SELECT 1; CREATE USER bi IDENTIFIED BY 'hush'":          "SELECT 1; CREATE USER bi IDENTIFIED ...",
		"SELECT dblink('host=h password=hush')":                  "SELECT dblink('host=h password ...",
		"SET my.s3_secret_access_key = 'hush'":                   "SET my.s3_secret_access_key ...",
		"COPY t TO 's3://key:hu/sh@bucket/t'":                    "COPY t TO 's3:// ...",
		long + "'s3://key:" + strings.Repeat("hush", 9) + "@b/'": long + "'s3:// ...",
		long + "1234567890123456789é":                            long + "1234567890123456789 ...",
	} {
		if got := loggable(sql); got != want {
			t.Errorf("got %q, want %q", strings.TrimPrefix(got, long), strings.TrimPrefix(want, long))
		}
	}
}
