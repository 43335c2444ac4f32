package binder

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// addDeterminedKeys lets a query that groups by a table's primary key read its other
// columns. Those that it reads become keys too, which splits no group.
func (l *level) addDeterminedKeys(g *grouping, s *selection) error {
	for _, r := range l.relations {
		key := l.groupedKey(g, r)
		if key == nil {
			continue
		}
		ungrouped := l.ungroupedColumns(g, s)
		for _, c := range r.columns {
			if c.value.Op != expr.OpColumn || !ungrouped.Has(c.value.Col) {
				continue
			}
			if err := l.addKey(g, c.value); err != nil {
				return err
			}
			if l.defining() && !slices.Contains(l.definition.Keys, key.OID) {
				l.definition.Keys = append(l.definition.Keys, key.OID)
			}
		}
	}
	return nil
}

// addKey adds a column to every grouping set: as text, if its type has no equality.
func (l *level) addKey(g *grouping, column *expr.Expr) (err error) {
	key := column
	if !column.Type.Ordered() {
		g.asText[column.Col] = len(g.keys)
		key, err = l.cast(operand{Expr: column}, types.Text, function.Explicit)
	}
	for i, set := range g.sets {
		g.sets[i] = append(slices.Clip(set), len(g.keys))
	}
	g.keys = append(g.keys, key)
	return err
}

func (r *regrouper) restoreFromText() (err error) {
	for id, key := range r.asText {
		if r.replacements[id], err = r.cast(operand{Expr: r.meta.Ref(r.cols[key])}, r.meta.Ref(id).Type, function.Explicit); err != nil {
			return err
		}
	}
	return nil
}

// groupedKey returns r's primary key, if r is a table and every grouping set has all of that.
func (l *level) groupedKey(g *grouping, r *relation) *catalog.Constraint {
	scan, ok := r.node.(*plan.Scan)
	if !ok || scan.Table.Stored == nil || r.schema == "" && r.hiddenName == "" {
		return nil
	}
	key := scan.Table.Relation.PrimaryKey()
	if key == nil {
		return nil
	}
	for _, id := range key.Columns {
		at := slices.IndexFunc(r.columns, func(c column) bool { return c.table == scan.Table.OID && c.attribute == id })
		if at < 0 {
			return nil
		}
		index := l.indexOf(g.keys, r.columns[at].value)
		if slices.ContainsFunc(g.sets, func(set []int) bool { return !slices.Contains(set, index) }) {
			return nil
		}
	}
	return key
}

// ungroupedColumns returns the columns that are read after grouping, outside its keys.
func (l *level) ungroupedColumns(g *grouping, s *selection) (found expr.ColSet) {
	var visit func(*expr.Expr) *expr.Expr
	visit = func(e *expr.Expr) *expr.Expr {
		if e == nil || l.indexOf(g.keys, e) >= 0 {
			return e
		}
		if e.Op == expr.OpColumn {
			found.Add(e.Col)
		}
		return e.MapArgs(visit)
	}
	mapped(append(valuesOf(s.targets), s.having), visit)
	for _, call := range l.windowCalls {
		call.mapExprs(visit)
	}
	for _, call := range l.setCalls {
		mapped(call.Args, visit)
	}
	return found
}
