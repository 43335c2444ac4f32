package binder

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// frozenTransaction is the xmin of rows that every transaction sees.
const frozenTransaction = 2

// systemColumn returns a column that a table has although a star leaves it out, or nil.
// Every table has tableoid, and the system catalogs have xmin.
func (l *level) systemColumn(e entry, name string) *column {
	if e.table == nil || e.table.Relation == nil {
		return nil
	}
	var value *expr.Expr
	switch {
	case name == "tableoid":
		value = expr.Const(types.Oid, types.IntValue(int64(e.table.OID)))
	case name == "xmin" && e.table.Relation.Kind == catalog.KindComputed:
		value = expr.Const(types.Xid, types.IntValue(frozenTransaction))
	default:
		return nil
	}
	if e.outer != nil {
		value = caseOf(value.Type, l.presence(e.outer), value, null(value.Type))
	}
	return &column{name: name, value: value}
}

// ownSystemColumn is ownColumn for those. As in PostgreSQL, a join does not offer them.
func (l *level) ownSystemColumn(name string, location int32) (src source, found *column, err error) {
	for _, e := range l.namespace {
		if e.qualifiedOnly || e.forbidden || !l.sees(e) {
			continue
		}
		if c := l.systemColumn(e, name); c != nil && found != nil {
			return source{}, nil, ambiguousColumn(name, location)
		} else if c != nil {
			src, found = source{e, l}, c
		}
	}
	return src, found, nil
}
