package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// maxIndexColumns is the setting max_index_keys.
const maxIndexColumns = 32

func (d *command) createIndex(stmt *pg.IndexStmt) error {
	object, err := d.required(stmt.Relation, table.Share, false)
	if err != nil {
		return err
	}
	r, ok := object.(*catalog.Relation)
	if !ok || r.Storage == 0 {
		return pgerror.New(pgerror.WrongObjectType, `cannot create index on relation "%s"`, stmt.Relation.Relname).WithDetail("%s", notFor(object))
	}
	if stmt.IfNotExists {
		if free, err := d.reserve(r.Schema, stmt.Idxname); err != nil {
			return err
		} else if !free {
			return d.existing(true, errRelationExists(stmt.Idxname))
		}
	}
	return d.edit(r.OID, func(t *draft) error {
		x, err := t.defineIndex(stmt)
		if err != nil {
			return err
		}
		return t.addIndex(x, "idx")
	})
}

// notFor is the detail of an error about an object of the wrong kind.
func notFor(object catalog.Object) string {
	plural := nounOf(object) + "s"
	if plural == "indexs" {
		plural = "indexes"
	}
	return "This operation is not supported for " + plural + "."
}

func checkMethod(stmt *pg.IndexStmt) error {
	lacks := func(feature string) error {
		return pgerror.New(pgerror.FeatureNotSupported, `access method "%s" does not support %s`, stmt.AccessMethod, feature)
	}
	switch method := stmt.AccessMethod; {
	case len(stmt.IndexParams)+len(stmt.IndexIncludingParams) > maxIndexColumns:
		return pgerror.New(pgerror.TooManyColumns, "cannot use more than %d columns in an index", maxIndexColumns)
	case method == "btree":
	case slices.Contains([]string{"brin", "gin", "gist", "spgist"}, method):
		return pgerror.Unsupported(`access method "%s"`, method)
	case method != "hash":
		return pgerror.New(pgerror.UndefinedObject, `access method "%s" does not exist`, method)
	case stmt.Unique:
		return lacks("unique indexes")
	case len(stmt.IndexIncludingParams) > 0:
		return lacks("included columns")
	case len(stmt.IndexParams) > 1:
		return lacks("multicolumn indexes")
	}
	return checkPlacement(stmt.TableSpace, "")
}

// defineIndex returns an index that has no number yet, and no name unless stmt gives one.
func (t *draft) defineIndex(stmt *pg.IndexStmt) (_ *catalog.Index, err error) {
	if err := checkMethod(stmt); err != nil {
		return nil, err
	}
	x := &catalog.Index{Method: stmt.AccessMethod, Unique: stmt.Unique, NullsNotDistinct: stmt.NullsNotDistinct}
	x.Name = stmt.Idxname
	if x.Options, err = storageOptions(nil, stmt.Options); err != nil {
		return nil, err
	}
	for _, node := range stmt.IndexParams {
		if err := t.addIndexKey(x, node.GetIndexElem()); err != nil {
			return nil, err
		}
	}
	for _, node := range stmt.IndexIncludingParams {
		if node.GetIndexElem().Expr != nil {
			return nil, pgerror.New(pgerror.FeatureNotSupported, "expressions are not supported in included columns")
		}
		c, err := t.indexedColumn(node.GetIndexElem().Name)
		if err != nil {
			return nil, err
		}
		x.Include = append(x.Include, c.ID)
	}
	if stmt.WhereClause != nil {
		e, err := t.bindPredicate(stmt.WhereClause)
		if err != nil {
			return nil, err
		}
		x.Where, x.Reads = e.text, append(x.Reads, e.columns...)
	}
	x.Reads = slices.Compact(sorted(x.Reads))
	return x, nil
}

func (t *draft) indexedColumn(name string) (*catalog.Column, error) {
	if c := t.ColumnNamed(name); c != nil {
		return c, nil
	}
	return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" does not exist`, name)
}

func (t *draft) bindPredicate(node *pg.Node) (storedExpr, error) {
	e, err := t.bindCondition(node, inPredicate, "WHERE")
	if err == nil && !e.immutable() {
		err = pgerror.New(pgerror.InvalidObjectDefinition, "functions in index predicate must be marked IMMUTABLE")
	}
	return e, err
}

func (t *draft) bindKey(node *pg.Node) (storedExpr, error) {
	e, err := t.bindExpr(node, inIndex, t.Relation, types.Type{}, nil)
	if err == nil && !e.immutable() {
		err = pgerror.New(pgerror.InvalidObjectDefinition, "functions in index expression must be marked IMMUTABLE")
	}
	return e, err
}

func (t *draft) addIndexKey(x *catalog.Index, element *pg.IndexElem) error {
	node := element.Expr
	if node == nil {
		if _, err := t.indexedColumn(element.Name); err != nil {
			return err
		}
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, -1)
	}
	k := catalog.IndexKey{Descending: element.Ordering == pg.SortByDir_SORTBY_DESC, Class: builtinName(element.Opclass), Name: keyName(node)}
	k.NullsFirst = element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST || k.Descending && element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST
	if len(element.Collation) > 0 {
		node = &pg.Node{Node: &pg.Node_CollateClause{CollateClause: &pg.CollateClause{Arg: node, Collname: element.Collation, Location: -1}}}
	}
	e, err := t.bindKey(node)
	if err != nil {
		return err
	}
	if k.Type = e.Type; e.Op == expr.OpColumn {
		k.Column, k.Name = e.columns[0], ""
	} else {
		k.Expression = e.text
	}
	x.Keys, x.Reads = append(x.Keys, k), append(x.Reads, e.columns...)
	return checkKeyType(k, x.Method)
}

// checkKeyType accepts the operator classes that order a type as its comparisons do.
func checkKeyType(k catalog.IndexKey, method string) error {
	if !k.Type.Ordered() || k.Type.OID == types.OIDRecord {
		return pgerror.New(pgerror.UndefinedObject, `data type %s has no default operator class for access method "%s"`, typeLabel(k.Type), method)
	}
	class := strings.TrimSuffix(k.Class, "_ops")
	text := k.Type.OID == types.OIDText || k.Type.OID == types.OIDVarchar || k.Type.OID == types.OIDBpchar
	if k.Class == "" || class == k.Type.Name() || text && slices.Contains([]string{"text", "varchar", "bpchar"}, strings.TrimSuffix(class, "_pattern")) {
		return nil
	}
	return pgerror.New(pgerror.UndefinedObject, `operator class "%s" does not exist for access method "%s"`, k.Class, method)
}

// keyName returns what an index calls the column of an expression.
func keyName(node *pg.Node) string {
	last := func(nodes []*pg.Node) string { return names(nodes)[len(nodes)-1] }
	switch n := node.Node.(type) {
	case *pg.Node_ColumnRef:
		return last(n.ColumnRef.Fields)
	case *pg.Node_FuncCall:
		return last(n.FuncCall.Funcname)
	case *pg.Node_CoalesceExpr:
		return "coalesce"
	case *pg.Node_CaseExpr:
		return "case"
	case *pg.Node_AIndirection:
		return keyName(n.AIndirection.Arg)
	case *pg.Node_TypeCast:
		if name := keyName(n.TypeCast.Arg); name != "expr" {
			return name
		}
		return last(n.TypeCast.TypeName.Names)
	}
	return "expr"
}

// indexColumnNames returns a distinct name for each of an index's columns.
func (t *draft) indexColumnNames(x *catalog.Index) []string {
	var wanted, given []string
	for _, k := range x.Keys {
		if k.Column != 0 {
			k.Name = t.Column(k.Column).Name
		}
		wanted = append(wanted, k.Name)
	}
	for _, base := range append(wanted, t.ColumnNames(x.Include)...) {
		name := base
		for n := 1; slices.Contains(given, name); n++ {
			name = base + strconv.Itoa(n)
		}
		given = append(given, name)
	}
	return given
}

// addIndex names, numbers and adds an index, and has it built. label ends a name that has to be chosen.
func (t *draft) addIndex(x *catalog.Index, label string) (err error) {
	if x.Name == "" {
		columns := t.indexColumnNames(x)
		if label == "pkey" {
			columns = nil
		}
		x.Name, err = chooseName(t.Name, columns, label, func(name string) (bool, error) {
			if free, err := t.freeConstraintName(name); label != "idx" && !free {
				return false, err
			}
			return t.freeRelationName(name)
		})
	} else if free, failure := t.freeRelationName(x.Name); !free {
		if err = failure; err == nil {
			err = errRelationExists(x.Name)
		}
	}
	if err != nil {
		return err
	}
	if x.OID, err = t.tx.NewOID(); err != nil {
		return err
	}
	t.Indexes = append(t.Indexes, x)
	t.build(x)
	return nil
}

func (t *draft) build(x *catalog.Index) {
	t.later(func(w *modify.Writer, stored *catalog.Relation) error { return w.BuildIndex(stored.Index(x.OID)) })
}
