package session

import (
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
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

func TestThrottle(t *testing.T) {
	var failures throttle
	began := time.Now()
	expect := func(code pgerror.Code, after time.Duration, wantOmitted int, want bool) {
		t.Helper()
		if omitted, ok := failures.pass(code, began.Add(after)); omitted != wantOmitted || ok != want {
			t.Fatalf("got %d and %v, want %d and %v", omitted, ok, wantOmitted, want)
		}
	}
	for i := range maxRecordsPerMinute + 7 {
		expect(pgerror.DiskFull, time.Duration(i)*time.Millisecond, 0, i < maxRecordsPerMinute)
	}
	expect(pgerror.InternalError, time.Second, 0, true)
	expect(pgerror.DiskFull, time.Minute, 7, true)
	expect(pgerror.DiskFull, time.Minute, 0, true)
}
