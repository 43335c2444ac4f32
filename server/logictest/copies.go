package logictest

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/types"
)

// copies makes queries read Parquet copies of the stored tables. WITH queries of the same names
// hide the tables, so the catalog stays as the script made it.
type copies struct {
	dir   string
	files int
	// tables maps each stored table to the query on its copy, or to "" until that is written. It is nil after a change.
	tables map[string]string
}

var (
	plainRead = regexp.MustCompile(`(?is)^\s*(WITH\s+(?:RECURSIVE\s)?|SELECT\b|\(SELECT\b)`)
	writes    = regexp.MustCompile(`(?i)\b(INSERT|UPDATE|DELETE|MERGE|INTO|SHARE|set_config)\b|;`)
	word      = regexp.MustCompile(`\w+`)

	// needsTable lists the errors of what only a table has: a primary key to group by, system
	// columns, samples, a qualified name, and a name that a WITH query can take over.
	needsTable = []string{"42803", "42703", "0A000", "42P01", "42712"}
)

func (c *Client) runOnCopies(ctx context.Context, r *record) (table, error) {
	start := plainRead.FindStringSubmatch(r.sql)
	if start == nil || writes.MatchString(r.sql) || c.conn.TxStatus() != 'I' {
		c.copies.tables = nil
		return c.send(ctx, r)
	}
	shadows, err := c.shadows(ctx, r.sql)
	if err != nil {
		return table{}, fmt.Errorf("copying tables: %w", err)
	}
	if shadows == "" {
		return c.send(ctx, r)
	}
	shadowed := *r
	if shadowed.sql = "WITH " + shadows + " " + r.sql; strings.HasPrefix(strings.ToUpper(start[1]), "WITH") {
		shadowed.sql = start[0] + shadows + ", " + r.sql[len(start[0]):]
	}
	result, err := c.send(ctx, &shadowed)
	if slices.Contains(needsTable, SQLState(err)) {
		return c.send(ctx, r)
	}
	return result, err
}

// shadows returns the WITH queries that hide the tables which sql mentions.
func (c *Client) shadows(ctx context.Context, sql string) (string, error) {
	if c.copies.tables == nil {
		stored, err := c.send(ctx, &record{kind: queryRecord, sql: `SELECT relname FROM pg_class c JOIN pg_am a ON a.oid = relam
			WHERE relkind = 'r' AND amname <> 'parquet' AND relnamespace::regnamespace::text = current_schema
			AND relnatts > 0 AND pg_table_is_visible(c.oid) AND (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)`})
		if err != nil {
			return "", err
		}
		c.copies.tables = map[string]string{}
		for _, row := range stored.rows {
			c.copies.tables[string(row[0])] = ""
		}
	}
	var shadows []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(word.FindAllString(sql, -1)))) {
		query, stored := c.copies.tables[name]
		if !stored {
			continue
		}
		if query == "" {
			var err error
			if query, err = c.writeCopy(ctx, lexical.QuoteIdent(name)); err != nil {
				return "", err
			}
			c.copies.tables[name] = query
		}
		shadows = append(shadows, lexical.QuoteIdent(name)+" AS NOT MATERIALIZED ("+query+")")
	}
	return strings.Join(shadows, ", "), nil
}

// writeCopy writes a table in a few row groups, and returns the query that reads it back.
func (c *Client) writeCopy(ctx context.Context, name string) (string, error) {
	shape, err := c.send(ctx, &record{kind: queryRecord, sql: "SELECT (SELECT count(*) / 5 + 3 FROM " + name + "), t.* FROM (SELECT) one LEFT JOIN " + name + " t ON false"})
	if err != nil {
		return "", err
	}
	var written, read []string
	for i, field := range shape.fields[1:] {
		column, t := lexical.QuoteIdent(field.Name), typeOf(field)
		if survivesParquet(t) {
			written = append(written, fmt.Sprintf("%s AS c%d", column, i))
		} else {
			written = append(written, fmt.Sprintf("%s::text AS c%d", column, i))
		}
		declared := t.String()
		if t == types.Bpchar {
			// A bare "character" has length 1.
			declared = "bpchar"
		}
		read = append(read, fmt.Sprintf("c%d::%s AS %s", i, declared, column))
	}
	c.copies.files++
	path := "'" + strings.ReplaceAll(filepath.Join(c.copies.dir, fmt.Sprint(c.copies.files, ".parquet")), "'", "''") + "'"
	err = c.conn.Exec(ctx, fmt.Sprintf("COPY (SELECT %s FROM %s) TO %s (FORMAT parquet, ROW_GROUP_SIZE %s)", strings.Join(written, ", "), name, path, shape.rows[0][0])).Close()
	return fmt.Sprintf("SELECT %s FROM read_parquet(%s)", strings.Join(read, ", "), path), err
}

// survivesParquet reports whether a file holds every value of t. The others are written as text.
func survivesParquet(t types.Type) bool {
	return slices.Contains([]types.OID{
		types.OIDBool, types.OIDInt2, types.OIDInt4, types.OIDInt8, types.OIDFloat4, types.OIDFloat8, types.OIDText, types.OIDVarchar,
		types.OIDBytea, types.OIDUUID, types.OIDDate, types.OIDTimestamp, types.OIDTimestampTZ,
	}, t.OID)
}
