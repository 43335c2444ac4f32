package pgwire_test

import (
	"context"
	"errors"
	"math/big"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
)

func (f *fixture) connect(options string) *pgx.Conn {
	conn, err := pgx.Connect(f.t.Context(), f.URL()+options)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func TestPgxRoundTrips(t *testing.T) {
	f := start(t, nil)
	values := map[string]any{
		"bool":      true,
		"int2":      int16(-3),
		"int4":      int32(1 << 30),
		"int8":      int64(-1 << 62),
		"float4":    float32(0.1),
		"float8":    1e-300,
		"numeric":   pgtype.Numeric{Int: big.NewInt(-1234567), Exp: -3, Valid: true},
		"text":      "it's 日本語",
		"bytea":     []byte{0, 255},
		"date":      time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC),
		"timestamp": time.Date(2024, 2, 29, 1, 2, 3, 4000, time.UTC),
		"interval":  pgtype.Interval{Months: 14, Days: 3, Microseconds: 4, Valid: true},
		"int8[]":    []int64{1, 2},
	}
	for _, mode := range []string{"cache_statement", "describe_exec", "exec", "simple_protocol"} {
		conn := f.connect("&default_query_exec_mode=" + mode)
		for typeName, want := range values {
			got := reflect.New(reflect.TypeOf(want))
			err := conn.QueryRow(t.Context(), "SELECT $1::"+typeName, want).Scan(got.Interface())
			if err != nil || !reflect.DeepEqual(got.Elem().Interface(), want) {
				t.Errorf("%s, %s: sent %v, got %v, %v", mode, typeName, want, got.Elem(), err)
			}
		}
	}
}

func TestPgxBatchInATransaction(t *testing.T) {
	conn := start(t, nil).connect("&max_protocol_version=3.2")
	var sums [3]int
	var batch pgx.Batch
	for i := range sums {
		batch.Queue("SELECT sum(n) FROM numbers WHERE n <= $1", i+2).QueryRow(func(row pgx.Row) error { return row.Scan(&sums[i]) })
	}
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	err := pgx.BeginTxFunc(t.Context(), conn, options, func(tx pgx.Tx) error { return tx.SendBatch(t.Context(), &batch).Close() })
	if err = errors.Join(err, conn.Ping(t.Context())); err != nil || sums != [3]int{3, 6, 10} {
		t.Errorf("got %v, %v", sums, err)
	}
}

func TestPreparedStatementFollowsItsTable(t *testing.T) {
	f := start(t, nil)
	conn := f.connect("")
	read := func(kind types.Type, value types.Value) (got any, err error) {
		table := memtable.FromRows([]storage.Column{{Name: "c", Type: kind}}, [][]types.Value{{value}}, 0)
		f.Catalog.Register("public", "changing", func(context.Context, *catalog.Statement) (storage.Source, error) { return table, nil })
		err = conn.QueryRow(t.Context(), "SELECT c FROM changing").Scan(&got)
		return got, err
	}
	for want := range int64(2) {
		if got, err := read(types.Int8, types.IntValue(want)); err != nil || got != want {
			t.Errorf("expected %d, got %v, %v", want, got, err)
		}
	}
	_, err := read(types.Text, types.TextValue("x"))
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "0A000" {
		t.Errorf("a change of type gave %v", err)
	}
	if got, err := read(types.Text, types.TextValue("x")); err != nil || got != "x" {
		t.Errorf("after preparing again got %v, %v", got, err)
	}
}
