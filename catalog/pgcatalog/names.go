package pgcatalog

import (
	"regexp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Find implements types.Names.
func (x *Inspector) Find(t types.Type, name string) (_ uint32, err error) {
	defer pgerror.Recover(&err)
	switch t.OID {
	case types.OIDRegclass:
		return x.findClass(name).OID, nil
	case types.OIDRegtype:
		return x.findType(name), nil
	case types.OIDRegnamespace:
		return x.findSchema(soleName(name)).OID, nil
	case types.OIDRegrole:
		return x.findRole(soleName(name)).OID, nil
	case types.OIDRegcollation:
		return findCollation(builtinName(name)), nil
	case types.OIDRegproc, types.OIDRegprocedure:
		return x.findProc(procs(), "function", name, t.OID == types.OIDRegprocedure), nil
	}
	return x.findProc(operators(), "operator", name, t.OID == types.OIDRegoperator), nil
}

// Name implements types.Names.
func (x *Inspector) Name(t types.Type, oid uint32) (string, bool) {
	switch t.OID {
	case types.OIDRegclass:
		if c := x.class(oid); c != nil {
			return x.shortName(c.Header), true
		}
	case types.OIDRegtype:
		return x.typeName(oid)
	case types.OIDRegnamespace:
		if schema, ok := x.object(oid).(*catalog.Schema); ok {
			return lexical.QuoteIdent(schema.Name), true
		}
	case types.OIDRegrole:
		if r := x.snapshot().Role(oid); r != nil {
			return lexical.QuoteIdent(r.Name), true
		}
	case types.OIDRegcollation:
		if i := slices.IndexFunc(collations, func(c numbered) bool { return c.oid == oid }); i >= 0 {
			return lexical.QuoteIdent(collations[i].name), true
		}
	case types.OIDRegproc, types.OIDRegprocedure:
		return x.procName(procs(), oid, t.OID == types.OIDRegprocedure)
	case types.OIDRegoper, types.OIDRegoperator:
		return x.procName(operators(), oid, t.OID == types.OIDRegoperator)
	}
	return "", false
}

func splitName(written string) []string {
	parts, ok := catalog.SplitWritten(written)
	if !ok {
		fail(pgerror.InvalidName, "invalid name syntax")
	}
	return parts
}

func soleName(written string) string {
	parts := splitName(written)
	if len(parts) != 1 {
		fail(pgerror.InvalidName, "invalid name syntax")
	}
	return parts[0]
}

// builtinName returns a name as the registries have it: with its schema unless that is pg_catalog.
func builtinName(written string) string {
	return strings.TrimPrefix(strings.Join(splitName(written), "."), catalog.System+".")
}

func (x *Inspector) findClass(written string) *class {
	return x.class(must(x.statement().FindWritten(x.host.Context(), written)).Head().OID)
}

func (x *Inspector) findSchema(name string) *catalog.Schema {
	schema := x.statement().SchemaNamed(name)
	if schema == nil {
		fail(pgerror.InvalidSchemaName, `schema "%s" does not exist`, name)
	}
	return schema
}

func (x *Inspector) findRole(name string) role {
	r := x.snapshot().RoleNamed(name)
	if r == nil {
		fail(pgerror.UndefinedObject, `role "%s" does not exist`, name)
	}
	return r
}

func (x *Inspector) findDatabase(name string) *catalog.Database {
	d := x.snapshot().DatabaseNamed(name)
	if d == nil {
		fail(pgerror.InvalidCatalogName, `database "%s" does not exist`, name)
	}
	return d
}

func findCollation(name string) catalog.OID {
	i := slices.IndexFunc(collations, func(c numbered) bool { return c.name == name })
	if i < 0 {
		fail(pgerror.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, name)
	}
	return collations[i].oid
}

// parseTypeName has the grammar read a type. The statement around it is never run.
func parseTypeName(written string) *pg_query.TypeName {
	stmts, err := parser.ParseFull("SELECT CAST(NULL AS " + written + "\n)")
	if err == nil && len(stmts) == 1 && len(stmts[0].Node.GetSelectStmt().GetTargetList()) == 1 {
		cast := stmts[0].Node.GetSelectStmt().TargetList[0].GetResTarget().GetVal().GetTypeCast()
		if cast.GetArg().GetAConst() != nil && len(stmts[0].Node.GetSelectStmt().FromClause) == 0 {
			return cast.TypeName
		}
	}
	panic(pgerror.New(pgerror.SyntaxError, `invalid type name "%s"`, written))
}

func (x *Inspector) findType(written string) catalog.OID {
	parsed := parseTypeName(written)
	parts := mapped(parsed.Names, func(n *pg_query.Node) string { return n.GetString_().GetSval() })
	name, isArray := strings.TrimPrefix(strings.Join(parts, "."), catalog.System+"."), len(parsed.ArrayBounds) > 0
	t, err := types.Lookup(name, nil)
	if i := slices.IndexFunc(builtinTypes(), func(t dataType) bool { return t.name == name }); i >= 0 {
		t, err = builtinTypes()[i].Type, nil
	}
	if t = pick(isArray, arrayType(t), t); err == nil && t.OID != 0 {
		return catalog.OID(t.OID)
	}
	schema := pick(len(parts) > 1, parts[max(len(parts)-2, 0)], "")
	r, ok := must(x.statement().Find(x.host.Context(), schema, parts[len(parts)-1])).(*catalog.Relation)
	if !ok || r.RowType == 0 || isArray {
		fail(pgerror.UndefinedObject, `type "%s%s" does not exist`, name, pick(isArray, "[]", ""))
	}
	return r.RowType
}

var (
	signature = regexp.MustCompile(`(?s)^([^(]+)\((.*)\)\s*$`)
	argument  = regexp.MustCompile(`(?:"[^"]*"|\([^)]*\)|[^,"(])+`)
)

func (x *Inspector) findProc(table *procTable, noun, written string, withArguments bool) catalog.OID {
	name, args := written, []types.OID(nil)
	if withArguments {
		parts := signature.FindStringSubmatch(written)
		if parts == nil {
			fail(pgerror.InvalidTextRepresentation, "expected a left parenthesis")
		}
		name = parts[1]
		for _, arg := range argument.FindAllString(strings.TrimSpace(parts[2]), -1) {
			if !strings.EqualFold(strings.TrimSpace(arg), "none") {
				args = append(args, types.OID(x.findType(arg)))
			}
		}
	}
	found := filtered(table.named[builtinName(name)], func(p *proc) bool { return !withArguments || slices.Equal(typeOIDs(p.Args), args) })
	if len(found) == 0 {
		fail(pgerror.UndefinedFunction, `%s "%s" does not exist`, noun, written)
	} else if len(found) > 1 {
		fail(pgerror.AmbiguousFunction, `more than one %s named "%s"`, noun, written)
	}
	return found[0].oid
}

func (x *Inspector) procName(table *procTable, oid catalog.OID, withArguments bool) (string, bool) {
	p := table.find(oid)
	if p == nil {
		return "", false
	}
	name, args := p.Name, x.typeNames(p.Args)
	if table == operators() && len(args) == 1 {
		args = []string{"NONE", args[0]}
	} else if table == procs() && p.schema == catalog.SystemOID {
		name = lexical.QuoteIdent(name)
	}
	if withArguments {
		return name + "(" + strings.Join(args, ",") + ")", true
	}
	return pick(len(table.named[p.Name]) > 1, catalog.System+".", "") + name, true
}
