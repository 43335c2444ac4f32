package session

import (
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
		list[i] = pgcatalog.Setting{
			Name: def.name, Value: now.get(key), Summary: def.summary, Initial: def.initial, Reset: initial.get(key),
			ReadOnly: err != nil && pgerror.From(err).Code == pgerror.CantChangeRuntimeParam,
		}
	}
	return list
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
