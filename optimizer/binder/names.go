package binder

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// source is an entry and the level in whose namespace it was found.
type source struct {
	entry
	owner *level
}

// columnRef resolves a name to a column, or else to the whole row of a relation.
func (l *level) columnRef(ref *pg_query.ColumnRef) (column, error) {
	if l.annotating() {
		delete(l.notes.Reads, ref.Location)
	}
	parts := names(ref.Fields)
	qualifier, name := parts[:len(parts)-1], parts[len(parts)-1]
	if len(qualifier) == 0 {
		return l.bareName(name, ref.Location)
	}
	src, err := l.qualifier(qualifier, parts, ref.Location)
	if err != nil {
		return column{}, err
	}
	if endsInStar(ref.Fields) {
		return l.wholeRow(src, ref.Location)
	}
	switch found := src.find(name); len(found) {
	case 0:
		if c := l.systemColumn(src.entry, name); c != nil {
			return l.read(src, *c, ref.Location), nil
		}
		return column{}, errorAt(ref.Location, pgerror.UndefinedColumn, "column %s.%s does not exist", src.name, name)
	case 1:
		return l.read(src, src.columns[found[0]], ref.Location), nil
	}
	return column{}, ambiguousColumn(name, ref.Location)
}

func (l *level) bareName(name string, location int32) (column, error) {
	for _, exact := range []bool{true, false} {
		for owner := l; owner != nil; owner = owner.parent {
			src, c, err := owner.ownColumn(name, exact, location)
			if err == nil && c == nil && exact {
				src, c, err = owner.ownSystemColumn(name, location)
			}
			if err != nil {
				return column{}, err
			}
			if c != nil {
				return l.read(src, *c, location), nil
			}
		}
		src, found, err := l.findRelation("", name, location)
		if err != nil {
			return column{}, err
		}
		if found {
			return l.wholeRow(src, location)
		}
	}
	return column{}, l.missingColumn(name, location)
}

// ownColumn finds a bare name in this level alone. The column is nil if there is none.
func (l *level) ownColumn(name string, exact bool, location int32) (src source, found *column, err error) {
	for _, e := range l.namespace {
		if e.qualifiedOnly || !l.sees(e) {
			continue
		}
		for i := range e.columns {
			if !e.columns[i].isNamed(name, exact) {
				continue
			}
			if found != nil {
				return source{}, nil, ambiguousColumn(name, location)
			}
			if e.forbidden {
				return source{}, nil, forbiddenReference(e, location)
			}
			src, found = source{e, l}, &e.columns[i]
		}
	}
	return src, found, nil
}

func (c *column) isNamed(name string, exact bool) bool {
	if exact {
		return c.name == name
	}
	// The parser clips a name that a file may have in full.
	clipped := types.ClipName(c.name)
	return c.anyCase && len(clipped) == len(name) && (clipped == name || strings.Map(lowerASCII, clipped) == name)
}

// lowerASCII folds a letter as the parser does in a name without quotes.
func lowerASCII(r rune) rune {
	if r >= 'A' && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// find returns the positions of the columns that a name refers to.
func (r *relation) find(name string) []int {
	var found []int
	for _, exact := range []bool{true, false} {
		for i := range r.columns {
			if r.columns[i].isNamed(name, exact) {
				found = append(found, i)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// read returns a column of src as l sees it.
func (l *level) read(src source, c column, location int32) column {
	l.noteRead(c)
	src.wasRead = true
	l.annotateRead(src, c, location)
	if inSubquery := src.owner != l; inSubquery || location >= 0 {
		c.value = c.value.Rewrite(func(n *expr.Expr) *expr.Expr {
			if n.Op == expr.OpColumn {
				n = expr.Column(n.Col, n.Type)
				l.mentions[n] = mention{location, inSubquery}
			}
			return n
		})
	}
	if src.via != nil {
		c.value = src.via.pass(src.owner, c.value)
	}
	c.value = l.reach(src.owner, c.value)
	return c
}

// qualifier finds the relation named by the leading parts of the reference whole.
func (l *level) qualifier(parts, whole []string, location int32) (source, error) {
	schema, name, err := l.splitName(parts, whole, location)
	if err != nil {
		return source{}, err
	}
	src, found, err := l.findRelation(schema, name, location)
	if err == nil && !found {
		err = l.missingRelation(name, location)
	}
	return src, err
}

// splitName reads [[database.]schema.]name, the leading parts of whole.
func (b *binder) splitName(parts, whole []string, location int32) (schema, name string, err error) {
	switch {
	case len(parts) == 1:
		return "", parts[0], nil
	case len(parts) > 3:
		return "", "", errorAt(location, pgerror.SyntaxError,
			"improper qualified name (too many dotted names): %s", strings.Join(whole, "."))
	case len(parts) == 3 && parts[0] != b.opts.Env.Database():
		return "", "", errorAt(location, pgerror.FeatureNotSupported,
			"cross-database references are not implemented: %s", strings.Join(whole, "."))
	}
	return parts[len(parts)-2], parts[len(parts)-1], nil
}

func (l *level) findRelation(schema, name string, location int32) (src source, found bool, err error) {
	for owner := l; owner != nil && !found; owner = owner.parent {
		for _, e := range owner.namespace {
			if e.name != name || schema != "" && e.schema != schema || !owner.sees(e) {
				continue
			}
			if found {
				return source{}, false, errorAt(location, pgerror.AmbiguousAlias, `table reference "%s" is ambiguous`, name)
			}
			if e.forbidden {
				return source{}, false, forbiddenReference(e, location)
			}
			src, found = source{e, owner}, true
		}
	}
	return src, found, nil
}

// star expands * or name.* to its columns.
func (l *level) star(ref *pg_query.ColumnRef) ([]column, error) {
	if l.annotating() {
		delete(l.notes.Reads, ref.Location)
	}
	var sources []source
	if parts := names(ref.Fields); len(parts) > 1 {
		src, err := l.qualifier(parts[:len(parts)-1], parts, ref.Location)
		if err != nil {
			return nil, err
		}
		sources = append(sources, src)
	} else {
		for _, e := range l.namespace {
			if !e.qualifiedOnly {
				sources = append(sources, source{e, l})
			}
		}
	}
	if len(sources) == 0 {
		return nil, errorAt(ref.Location, pgerror.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	var columns []column
	for _, src := range sources {
		for _, c := range src.columns {
			columns = append(columns, l.read(src, c, ref.Location))
		}
	}
	return columns, nil
}

func ambiguousColumn(name string, location int32) error {
	return errorAt(location, pgerror.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
}

func invalidReference(name string, location int32) *pgerror.Error {
	return errorAt(location, pgerror.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name)
}

func forbiddenReference(e entry, location int32) error {
	err := invalidReference(e.label(), location).WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference.")
	err.Code = pgerror.InvalidColumnReference
	return err
}

// label names the relation in errors.
func (r *relation) label() string {
	if r.name == "" {
		return "unnamed_join"
	}
	return r.name
}

func (l *level) missingRelation(name string, location int32) error {
	for owner := l; owner != nil; owner = owner.parent {
		for _, r := range owner.relations {
			visible := slices.ContainsFunc(owner.namespace, func(e entry) bool { return e.relation == r && owner.sees(e) })
			switch {
			case r.hiddenName == name && visible:
				return invalidReference(name, location).WithHint(`Perhaps you meant to reference the table alias "%s".`, r.name)
			case r.name == name || r.hiddenName == name:
				return invalidReference(name, location).WithHint(
					`There is an entry for table "%s", but it cannot be referenced from this part of the query.`, r.name)
			}
		}
	}
	return errorAt(location, pgerror.UndefinedTable, `missing FROM-clause entry for table "%s"`, name)
}

func (l *level) missingColumn(name string, location int32) error {
	err := errorAt(location, pgerror.UndefinedColumn, `column "%s" does not exist`, name)
	for owner := l; owner != nil; owner = owner.parent {
		for _, r := range owner.relations {
			if r.name != "" && r.find(name) != nil {
				return err.WithHint(
					`There is a column named "%s" in table "%s", but it cannot be referenced from this part of the query.`, name, r.name)
			}
		}
	}
	return err
}

// columnLabel returns table.column for a column of FROM, as errors write it.
func (l *level) columnLabel(id expr.ColID) string {
	for _, r := range l.relations {
		for _, c := range r.columns {
			if c.value.Op == expr.OpColumn && c.value.Col == id {
				return r.label() + "." + c.name
			}
		}
	}
	return l.meta.Column(id).Name
}
