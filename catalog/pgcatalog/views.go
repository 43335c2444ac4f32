package pgcatalog

import (
	"github.com/winnowdb/winnow/catalog"
)

// The views of this file are pg_catalog's that give names in place of OIDs.

// classNames returns the columns that name a class, its schema and, unless that name is empty, its owner.
func (x *Inspector) classNames(name, owner string) cells[*class] {
	columns := cells[*class]{
		"schemaname": func(c *class) value { return text(c.schema.Name) },
		name:         func(c *class) value { return text(c.Name) },
	}
	if owner != "" {
		columns[owner] = func(c *class) value { return text(x.roleName(c.Owner)) }
	}
	return columns
}

func hasIndexes(c *class) value { return boolean(len(c.table.Indexes) > 0) }
func tableName(c *class) value  { return text(c.table.Name) }
func tableOID(c *class) value   { return number(c.table.OID) }

func tablesView(x *Inspector) rows {
	return listing(x.classes("r"), x.classNames("tablename", "tableowner").and(cells[*class]{
		"hasindexes":  hasIndexes,
		"hastriggers": func(c *class) value { return boolean(x.hasForeignKeys(c)) },
	})).with("hasrules=f rowsecurity=f")
}

func (x *Inspector) plainViewDefinition(c *class) value { return x.viewDefinition(c.table, false) }

func viewsView(x *Inspector) rows {
	return listing(x.classes("v"), x.classNames("viewname", "viewowner").and(cells[*class]{"definition": x.plainViewDefinition}))
}

func materializedView(x *Inspector) rows {
	return listing(x.classes("m"), x.classNames("matviewname", "matviewowner").and(cells[*class]{
		"hasindexes":  hasIndexes,
		"ispopulated": func(c *class) value { return boolean(!c.table.Unpopulated) },
		"definition":  x.plainViewDefinition,
	}))
}

func indexesView(x *Inspector) rows {
	return listing(x.classes("i"), x.classNames("indexname", "").and(cells[*class]{
		"tablename": tableName,
		"indexdef":  func(c *class) value { return text(x.indexDefinition(c.index, false)) },
	}))
}

func sequencesView(x *Inspector) rows {
	return listing(x.classes("S"), x.classNames("sequencename", "sequenceowner").and(cells[*class]{
		"data_type":    func(c *class) value { return number(c.table.Sequence.Type.OID) },
		"start_value":  func(c *class) value { return number(c.table.Sequence.Start) },
		"min_value":    func(c *class) value { return number(c.table.Sequence.Min) },
		"max_value":    func(c *class) value { return number(c.table.Sequence.Max) },
		"increment_by": func(c *class) value { return number(c.table.Sequence.Step) },
		"cycle":        func(c *class) value { return boolean(c.table.Sequence.Cycle) },
		"cache_size":   func(c *class) value { return number(c.table.Sequence.Cache) },
		"last_value": func(c *class) value {
			state := must(x.statement().Catalog().SequenceState(c.table))
			return pick(state.Used && x.statement().Rights().Has(c.table, catalog.Select|catalog.Usage), number(state.Value), null)
		},
	}))
}

// tableStatistics has NULL for the counters that we do not keep.
func tableStatistics(x *Inspector) rows {
	tables := filtered(x.classes("rm"), func(c *class) bool { return !c.schema.Builtin() })
	return listing(tables, x.classNames("relname", "").and(cells[*class]{
		"relid":      tableOID,
		"n_live_tup": func(c *class) value { return number(int64(max(x.rowsOf(c), 0))) },
	}))
}

func indexStatistics(x *Inspector) rows {
	return listing(x.classes("i"), x.classNames("indexrelname", "").and(cells[*class]{
		"relid": tableOID, "relname": tableName,
		"indexrelid": func(c *class) value { return number(c.OID) },
	}))
}
