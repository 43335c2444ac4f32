package engine

import (
	"context"
	"database/sql/driver"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/winnowdb/winnow/bench/answer"
)

// ServeDuckDB is the child's side of DuckDB. It answers requests until its input ends.
func ServeDuckDB(ctx context.Context, in io.Reader, out io.Writer) error {
	connector, err := duckdb.NewConnector("?autoinstall_known_extensions=false", nil)
	if err != nil {
		return err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return err
	}
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	for {
		var request duckRequest
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return errors.Join(conn.Close(), connector.Close())
		} else if err != nil {
			return err
		}
		start := time.Now()
		result, err := runInDuckDB(ctx, conn.(driver.QueryerContext), request)
		reply := duckReply{Result: result, Elapsed: time.Since(start)}
		if err != nil {
			reply.Error = err.Error()
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

func runInDuckDB(ctx context.Context, conn driver.QueryerContext, request duckRequest) (answer.Result, error) {
	var result answer.Result
	rows, err := conn.QueryContext(ctx, request.SQL, nil)
	if err != nil {
		return result, err
	}
	var typeNames []string
	for i, name := range rows.Columns() {
		typeNames = append(typeNames, rows.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
		result.Columns = append(result.Columns, answer.Column{Name: name, Kind: kindOf(typeNames[i])})
	}
	values := make([]driver.Value, len(typeNames))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return result, rows.Close()
		} else if err != nil {
			return result, errors.Join(err, rows.Close())
		}
		if request.KeepRows {
			row := make(answer.Row, len(values))
			for i, value := range values {
				row[i] = postgresText(value, typeNames[i])
			}
			result.Rows = append(result.Rows, row)
		}
	}
}

func kindOf(typeName string) answer.Kind {
	switch {
	case typeName == "DOUBLE":
		return answer.Float64
	case typeName == "FLOAT":
		return answer.Float32
	case strings.HasPrefix(typeName, "DECIMAL"):
		return answer.Decimal
	case strings.HasSuffix(typeName, "INT"), strings.HasSuffix(typeName, "INTEGER"):
		return answer.Integer
	}
	return answer.Text
}

// postgresText writes a value as PostgreSQL would.
func postgresText(value driver.Value, typeName string) string {
	switch v := value.(type) {
	case nil:
		return answer.Null
	case bool:
		return strconv.FormatBool(v)[:1]
	case duckdb.Decimal:
		// Its String method drops trailing zeros, which tell how precise the value is.
		return decimalText(v.Value.String(), int(v.Scale))
	case time.Time:
		if typeName == "DATE" {
			return v.Format(time.DateOnly)
		}
		return v.Format(time.DateTime + ".999999")
	}
	return fmt.Sprint(value)
}

func decimalText(unscaled string, scale int) string {
	if scale == 0 {
		return unscaled
	}
	if digits, negative := strings.CutPrefix(unscaled, "-"); negative {
		return "-" + decimalText(digits, scale)
	}
	digits := strings.Repeat("0", max(0, scale+1-len(unscaled))) + unscaled
	return digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
