package session

import (
	"math"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// definition describes a setting.
type definition struct {
	name    string
	initial string
	parse   settingParser
	// reported says that clients are told of its changes.
	reported bool
	summary  string
}

// A settingParser checks a value, records in v what it stands for, and returns it as SHOW prints it.
type settingParser func(v *values, name, text string) (string, error)

const reported, unreported = true, false

// slowStatementSetting is the one setting that only a superuser may change.
const slowStatementSetting = "log_min_duration_statement"

var (
	isolationLevel = oneOf([]string{"read committed", "read uncommitted", "repeatable read"}, "serializable")
	messageLevel   = oneOf([]string{"debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"})
	cLocale        = only("C", "POSIX")
)

// definitionList is in the order of SHOW ALL. A value that would change behaviour is taken only if it does.
var definitionList = []*definition{
	{"application_name", "", printable, reported, "Names the client."},
	{"bytea_output", "hex", oneOf([]string{"hex"}, "escape"), unreported, "The text form of bytea."},
	{"check_function_bodies", "on", boolean, unreported, "Checks the bodies of new functions, of which there are none."},
	{"client_encoding", "UTF8", clientEncoding, reported, "The client's character set."},
	{"client_min_messages", "notice", messageLevel, unreported, "The least level of message that the client gets."},
	{"DateStyle", "ISO, MDY", dateStyle, reported, "The text form of dates and times."},
	{"default_table_access_method", "heap", only("heap"), unreported, "The access method of new tables."},
	{"default_tablespace", "", only(""), unreported, "The tablespace of new tables."},
	{"default_transaction_deferrable", "off", boolean, unreported, "Whether new transactions are deferrable."},
	{"default_transaction_isolation", "read committed", isolationLevel, unreported, "The isolation level of new transactions."},
	{"default_transaction_read_only", "off", boolean, reported, "Whether new transactions are read-only."},
	{"extra_float_digits", "1", integer(-15, 3, func(v *values, n int) { v.extraFloatDigits = n }), unreported, "Digits added to the text of floats; above 0, the shortest exact text."},
	{"idle_in_transaction_session_timeout", "0", duration(func(v *values, d time.Duration) { v.idleInTransaction = d }), unreported, "How long a transaction may be idle."},
	{"idle_session_timeout", "0", duration(func(v *values, d time.Duration) { v.idleSession = d }), unreported, "How long a session may be idle."},
	{"in_hot_standby", "off", readOnly, reported, "Whether the server is a standby."},
	{"integer_datetimes", "on", readOnly, reported, "Whether times are integers."},
	{"IntervalStyle", "postgres", oneOf([]string{"postgres"}, "postgres_verbose", "sql_standard", "iso_8601"), reported, "The text form of intervals."},
	{"is_superuser", "on", readOnly, reported, "Whether the user is a superuser."},
	{"jit", "off", fixedBoolean(false), unreported, "Whether queries are compiled to machine code."},
	{"lc_collate", "C", readOnly, unreported, "The order of text."},
	{"lc_ctype", "C", readOnly, unreported, "The classes and cases of characters."},
	{"lc_messages", "C", cLocale, unreported, "The language of messages."},
	{"lc_monetary", "C", cLocale, unreported, "The locale of amounts of money."},
	{"lc_numeric", "C", cLocale, unreported, "The locale of numbers."},
	{"lc_time", "C", cLocale, unreported, "The locale of dates and times."},
	{"lock_timeout", "0", duration(func(v *values, d time.Duration) { v.lockTimeout = d }), unreported, "How long a statement may wait for a lock; 0 is no limit."},
	{slowStatementSetting, "-1", orNever(func(v *values, d time.Duration) { v.slowStatement = d }), unreported, "The time from which a statement is logged; -1 is never."},
	{"max_identifier_length", "63", readOnly, unreported, "The most bytes in a name."},
	{"max_index_keys", "32", readOnly, unreported, "The most columns in an index."},
	{"password_encryption", "scram-sha-256", oneOf([]string{"scram-sha-256"}, "md5"), unreported, "How passwords are kept."},
	{"role", "none", setRole, unreported, "The role whose rights are in use."},
	{"row_security", "on", boolean, unreported, "Applies row security policies, of which there are none."},
	{"search_path", `"$user", public`, searchPath, unreported, "The schemas in which names are looked up."},
	{"server_encoding", "UTF8", readOnly, reported, "The server's character set."},
	{"server_version", "15.0 (Winnow)", readOnly, reported, "The version of PostgreSQL whose answers the server gives."},
	{"server_version_num", "150000", readOnly, unreported, "server_version as a number."},
	{"session_authorization", Superuser, setSessionAuthorization, reported, "The session's user."},
	{"ssl_renegotiation_limit", "0", only("0"), unreported, "How much is sent before TLS is negotiated again, which it never is."},
	{"standard_conforming_strings", "on", fixedBoolean(true), reported, "Whether a backslash in a plain string is itself."},
	{"statement_timeout", "0", duration(func(v *values, d time.Duration) { v.timeout = d }), unreported, "How long a statement may run; 0 is no limit."},
	{"synchronize_seqscans", "off", fixedBoolean(false), unreported, "Whether a scan may start where another is."},
	{"TimeZone", "UTC", timeZone, reported, "The zone in which timestamps are read and shown."},
	{"transaction_deferrable", "off", boolean, unreported, "Whether this transaction is deferrable."},
	{"transaction_isolation", "read committed", isolationLevel, unreported, "The isolation level of this transaction."},
	{"transaction_read_only", "off", boolean, unreported, "Whether this transaction is read-only."},
	{"transaction_timeout", "0", noTimeout, unreported, "How long a transaction may last."},
	{"winnow.disabled_rules", "", ruleList(func(v *values) *[]string { return &v.disabledRules }), unreported, "Optimizer rules to switch off."},
	{"winnow.enabled_rules", "", ruleList(func(v *values) *[]string { return &v.enabledRules }), unreported, "Optimizer rules to switch on."},
	{"winnow.send_timeout", "1min", duration(func(v *values, d time.Duration) { v.sendTimeout = d }), unreported, "How long a client may leave its results unread; 0 is no limit."},
	{steeringModeSetting, "on", steeringSetting, unreported, "Whether queries get the rules that were learned for them, or try candidates."},
	{"winnow.steering_method", "auto", oneOf([]string{"auto", "reuse", "model"}), unreported, "How what was learned is carried to a query."},
	{"winnow.threads", strconv.Itoa(min(runtime.GOMAXPROCS(0), maxThreads)), integer(1, maxThreads, func(v *values, n int) { v.threads = n }), unreported, "The most workers for one query."},
	{"xmloption", "content", oneOf([]string{"content"}, "document"), unreported, "How XML is read."},
}

const (
	maxThreads      = 1024
	maxMilliseconds = math.MaxInt32
)

// definitions is keyed by the name in lower case.
var definitions = func() map[string]*definition {
	byKey := map[string]*definition{}
	for _, def := range definitionList {
		byKey[strings.ToLower(def.name)] = def
	}
	return byKey
}()

var defaultValues = sync.OnceValue(func() *values {
	v := &values{text: map[string]string{}}
	for key, def := range definitions {
		v.text[key] = def.initial
		// Only a read-only setting refuses its initial value, and it stands for nothing more.
		_, _ = def.parse(v, def.name, def.initial)
	}
	return v
})

var customName = regexp.MustCompile(`^[\pL_][\pL\d_$]*(\.[\pL_][\pL\d_$]*)+$`)

// findDefinition also knows the settings that users make up, whose names have a dot.
func findDefinition(name string) (*definition, error) {
	key := strings.ToLower(name)
	switch def := definitions[key]; {
	case def != nil:
		return def, nil
	case !strings.Contains(key, ".") || strings.HasPrefix(key, "winnow."):
		return nil, errUnknownSetting(name)
	case !customName.MatchString(key):
		return nil, pgerror.New(pgerror.InvalidName, "invalid configuration parameter name \"%s\"", name)
	}
	return &definition{name: key, parse: func(_ *values, _, text string) (string, error) { return text, nil }}, nil
}
