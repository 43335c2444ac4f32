package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/catalog/pgcatalog"
	"github.com/winnowdb/winnow/optimizer/deparse"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file makes env a pgcatalog.Host.

func (e *env) Settings() []pgcatalog.Setting {
	now, initial := e.session.settings.now(), e.session.settings.initial
	list := make([]pgcatalog.Setting, len(definitionList))
	for i, def := range definitionList {
		key, scratch := strings.ToLower(def.name), *now
		_, err := def.parse(&scratch, def.name, now.get(key))
		context := "user"
		if err != nil && pgerror.From(err).Code == pgerror.CantChangeRuntimeParam {
			context = "internal"
		} else if def.name == slowStatementSetting {
			context = "superuser"
		}
		list[i] = pgcatalog.Setting{
			Name: def.name, Value: now.get(key), Summary: def.summary, Initial: def.initial, Reset: initial.get(key), Context: context,
			Enum: def.name == steeringModeSetting,
		}
	}
	return list
}

func (e *env) Prepared() (list []pgcatalog.Prepared) {
	s := e.session
	s.withNames(func() {
		for _, name := range slices.Sorted(maps.Keys(s.prepared)) {
			if p := s.prepared[name]; name != "" {
				list = append(list, pgcatalog.Prepared{Name: name, SQL: p.sql, Made: p.madeAt, Params: p.params, FromSQL: p.sql != p.statement.source})
			}
		}
	})
	return list
}

func (e *env) Cursors() (list []pgcatalog.Cursor) {
	s := e.session
	s.withNames(func() {
		for _, name := range slices.Sorted(maps.Keys(s.portals)) {
			p := s.portals[name]
			binary := len(p.Columns) > 0 && !slices.ContainsFunc(p.Columns, func(c Column) bool { return !c.Binary })
			list = append(list, pgcatalog.Cursor{Name: name, SQL: p.sql, Made: p.madeAt, Hold: p.hold, Binary: binary, Scrolls: p.scrolls})
		}
	})
	return list
}

// withNames guards the changes of s.prepared and s.portals from the workers that list them.
func (s *Session) withNames(work func()) {
	s.namesMu.Lock()
	defer s.namesMu.Unlock()
	work()
}

func (e *env) printOptions(pretty bool) deparse.Options {
	name := func(h *catalog.Header) string {
		return string(types.AppendText(nil, types.Regclass, types.IntValue(int64(h.OID)), e.style))
	}
	return deparse.Options{Binder: e.binderOptions(parameters{}), Pretty: pretty, RelationName: name}
}

func (e *env) PrintExpressions(sql string, table *catalog.Relation, to types.Type, pretty bool) (string, error) {
	return deparse.Expressions(e.ctx, sql, table, to, e.printOptions(pretty))
}

func (e *env) PrintView(view *catalog.Relation, pretty bool) (string, error) {
	table, err := e.Statement().Peek().Table(e.ctx, view)
	if err != nil {
		return "", err
	}
	return deparse.View(e.ctx, table, e.printOptions(pretty))
}
