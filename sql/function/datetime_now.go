package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	now := func(name string, result types.Type, f func(Env) int64) *Func {
		return scalar(name, nil, result, env0(func(env Env) (int64, error) { return f(env), nil })).infallible()
	}
	now("now", types.TimestampTZ, func(env Env) int64 { return env.Style().Instant() }).alias("current_timestamp", "transaction_timestamp")
	now("statement_timestamp", types.TimestampTZ, func(env Env) int64 { return types.TimestampOf(env.StatementTime()) })
	now("clock_timestamp", types.TimestampTZ, func(Env) int64 { return types.TimestampOf(time.Now()) }).volatile()
	now("localtimestamp", types.Timestamp, func(env Env) int64 { return env.Style().LocalNow() })
	now("current_date", types.Date, func(env Env) int64 { return wallTimeNow(env).date })
	now("localtime", types.Time, func(env Env) int64 { return wallTimeNow(env).micros })
	scalar("current_time", nil, types.TimeTZ, env0(func(env Env) ([]byte, error) { return wallTimeNow(env).zonedTime(), nil })).infallible()
	scalar("timeofday", nil, types.Text, env0(func(env Env) (string, error) {
		return time.Now().In(env.Style().Location()).Format("Mon Jan 02 15:04:05.000000 2006 MST"), nil
	})).infallible().volatile()
}

func wallTimeNow(env Env) wallTime { return wallTimeAt(env.Style().Location(), env.Style().Instant()) }
