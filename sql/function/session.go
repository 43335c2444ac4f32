package function

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	scalar("version", nil, types.Text, ofSession(versionText))
	scalar("current_user", nil, types.Name, ofSession(Env.User)).alias("current_role", "user")
	scalar("session_user", nil, types.Name, ofSetting("session_authorization"))
	scalar("current_database", nil, types.Name, ofSession(Env.Database)).alias("current_catalog")
	scalar("current_schema", nil, types.Name, ofSession(currentSchema))
	scalar("current_schemas", takes(types.Bool), nameArray, env1(currentSchemas)).infallible()
	scalar("pg_backend_pid", nil, types.Int4, ofSession(func(env Env) int64 { return int64(env.BackendPID()) }))
	scalar("pg_client_encoding", nil, types.Name, ofSetting("client_encoding"))
	scalar("current_setting", takes(types.Text), types.Text, env1(func(env Env, name string) (types.Value, error) {
		return currentSetting(env, name, false)
	}))
	scalar("current_setting", takes(types.Text, types.Bool), types.Text, env2(currentSetting))
	scalar("set_config", takes(types.Text, types.Text, types.Bool), types.Text, perRow(setConfig)).seesNulls().volatile()
	scalar("pg_sleep", takes(types.Float8), types.Void, env1(sleepSeconds)).volatile()
	scalar("pg_typeof", takes(anyType), types.Regtype, perRow(func(c *call) (int64, error) { return int64(c.argType(0).OID), nil })).
		seesNulls().stable().infallible().refinedBy(func(m *Match, given []types.Type) error {
		m.Args[0] = given[0]
		return nil
	})
	scalar("pg_size_pretty", takes(types.Int8), types.Text, pure1(prettySize))
	scalar("pg_size_pretty", takes(types.Numeric), types.Text, try1(func(size types.Decimal) (string, error) {
		bytes, err := decimalToInt(size, types.Int8)
		return prettySize(bytes), err
	}))
}

func ofSession[R cell](f func(Env) R) body {
	return env0(func(env Env) (R, error) { return f(env), nil }).neverFailing()
}

func ofSetting(name string) body {
	return env0(func(env Env) (types.Value, error) { return currentSetting(env, name, true) }).neverFailing()
}

// versionText has PostgreSQL's form, from which clients read the version.
func versionText(env Env) string {
	version, _ := env.Setting("server_version")
	return fmt.Sprintf("PostgreSQL %s on %s-%s, compiled by %s, %d-bit", version, runtime.GOARCH, runtime.GOOS, runtime.Version(), strconv.IntSize)
}

func currentSchema(env Env) types.Value {
	if path := env.SearchPath(); len(path) > 0 {
		return types.TextValue(path[0])
	}
	return types.Null
}

func currentSchemas(env Env, withImplicit bool) (types.Value, error) {
	path := env.SearchPath()
	if withImplicit && !slices.Contains(path, "pg_catalog") {
		path = append([]string{"pg_catalog"}, path...)
	}
	return listValue(types.Name, textValues(path)), nil
}

func currentSetting(env Env, name string, missingOK bool) (types.Value, error) {
	value, ok := env.Setting(name)
	if !ok && !missingOK {
		return types.Null, pgerror.New(pgerror.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
	}
	return types.Value{Bytes: value, Null: !ok}, nil
}

func setConfig(c *call) (types.Value, error) {
	switch {
	case c.null(0):
		return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "SET requires parameter name")
	case c.null(1):
		return types.Null, pgerror.Unsupported("resetting a parameter with set_config")
	}
	name := c.value(0).Bytes
	if err := c.env.SetSetting(name, c.value(1).Bytes, c.value(2).Word != 0); err != nil {
		return types.Null, err
	}
	return currentSetting(c.env, name, false)
}

func sleepSeconds(env Env, seconds float64) (string, error) {
	// A century is as good as for ever, and fits a Duration.
	const century = 100 * 365 * 24 * 3600
	if seconds <= 0 || math.IsNaN(seconds) {
		return "", nil
	}
	select {
	case <-time.After(time.Duration(min(seconds, century) * float64(time.Second))):
		return "", nil
	case <-env.Context().Done():
		return "", pgerror.From(context.Cause(env.Context()))
	}
}

func prettySize(size int64) string {
	const limit = 10 * 1024
	if size > -limit && size < limit {
		return fmt.Sprintf("%d bytes", size)
	}
	// halves counts halves of the unit, for rounding.
	halves, units := size/512, []string{"kB", "MB", "GB", "TB", "PB"}
	for len(units) > 1 && max(halves, -halves) >= 2*limit-1 {
		halves, units = halves/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", halves/2+halves%2, units[0])
}
