package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

var lockModeNames = [...]string{
	table.AccessShare: "AccessShareLock", table.RowShare: "RowShareLock", table.RowExclusive: "RowExclusiveLock",
	table.ShareUpdateExclusive: "ShareUpdateExclusiveLock", table.Share: "ShareLock", table.ShareRowExclusive: "ShareRowExclusiveLock",
	table.Exclusive: "ExclusiveLock", table.AccessExclusive: "AccessExclusiveLock",
}

func (x *Inspector) locks() []table.Lock { return x.statement().Catalog().Store().Locks() }

func numberOrNull[T integer](n T) value { return pick(n == 0, null, number(n)) }

// lockTarget is what a lock is on. What is not known, or does not apply, is 0.
type lockTarget struct {
	kind                              string
	database, relation, class, object catalog.OID
}

func (x *Inspector) targetOf(l table.Lock) lockTarget {
	oid := catalog.OID(l.Table)
	if l.RowsOf != 0 {
		for _, c := range x.classes("rm") {
			if c.table.Storage == l.RowsOf {
				return lockTarget{kind: "tuple", database: c.Database, relation: c.OID}
			}
		}
		return lockTarget{kind: "tuple"}
	}
	if oid == 0 {
		return lockTarget{kind: "object"}
	}
	switch o := x.snapshot().Object(oid).(type) {
	case nil:
		// Another transaction is making it.
		return lockTarget{kind: "relation", relation: oid}
	case *catalog.Database:
		return lockTarget{kind: "object", class: pgDatabase, object: oid}
	case *catalog.Role:
		return lockTarget{kind: "object", class: pgAuthID, object: oid}
	case *catalog.Schema:
		return lockTarget{kind: "object", database: o.Database, class: pgNamespace, object: oid}
	default:
		return lockTarget{kind: "relation", database: o.Head().Database, relation: oid}
	}
}

func lockRows(x *Inspector) rows {
	var g grid
	for _, l := range x.locks() {
		t := x.targetOf(l)
		g.add(text(t.kind), numberOrNull(t.database), numberOrNull(t.relation), numberOrNull(t.class), numberOrNull(t.object),
			numberOrNull(l.Label), text(lockModeNames[l.Mode]), boolean(l.Granted))
	}
	return g.named("locktype database relation classid objid pid mode granted").with("fastpath=f")
}

func defineLocks() {
	define("pg_blocking_pids", takes(types.Int4), arrayType(types.Int4), func(x *Inspector, args []value) value {
		locks := x.locks()
		i := slices.IndexFunc(locks, func(l table.Lock) bool { return !l.Granted && int64(l.Label) == args[0].Word })
		if i < 0 {
			return array(types.Int4, nil)
		}
		return array(types.Int4, mapped(locks[i].Blockers, number))
	}).Volatility = function.Volatile
}
