package ddl

import (
	"path/filepath"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// elements is the definition of a new table, sorted by when each part can be added.
type elements struct {
	columns     []newColumn
	constraints []*pg.Constraint
	likes       []like
}

func (d *command) createTable(stmt *pg.CreateStmt) error {
	if err := checkTableForm(stmt); err != nil {
		return err
	}
	t, err := d.newRelation(catalog.KindTable, stmt.Relation, stmt.IfNotExists)
	if t == nil {
		return err
	}
	if err := t.setOptions(stmt.Options, stmt.Oncommit); err != nil {
		return err
	}
	parts, err := t.defineColumns(stmt.TableElts)
	if err != nil {
		return err
	}
	if err := each(parts.columns, t.giveValue); err != nil {
		return err
	}
	if err := t.addConstraints(parts.constraints); err != nil {
		return err
	}
	if err := each(parts.likes, t.copyRules); err != nil {
		return err
	}
	return t.save()
}

func checkTableForm(stmt *pg.CreateStmt) error {
	switch {
	case stmt.Partspec != nil || stmt.Partbound != nil:
		return pgerror.Unsupported("partitioning a table")
	case len(stmt.InhRelations) > 0:
		return pgerror.Unsupported("table inheritance")
	case stmt.OfTypename != nil:
		return pgerror.Unsupported("a typed table")
	}
	return checkPlacement(stmt.Tablespacename, stmt.AccessMethod)
}

func (t *draft) setOptions(options []*pg.Node, onCommit pg.OnCommitAction) (err error) {
	if onCommit > pg.OnCommitAction_ONCOMMIT_NOOP && !t.Temporary {
		return pgerror.New(pgerror.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	switch onCommit {
	case pg.OnCommitAction_ONCOMMIT_DELETE_ROWS:
		t.OnCommit = catalog.OnCommitDelete
	case pg.OnCommitAction_ONCOMMIT_DROP:
		t.OnCommit = catalog.OnCommitDrop
	}
	t.Options, err = storageOptions(nil, options)
	return err
}

func (t *draft) defineColumns(nodes []*pg.Node) (parts elements, err error) {
	for _, node := range nodes {
		switch n := node.Node.(type) {
		case *pg.Node_ColumnDef:
			c, err := t.defineColumn(n.ColumnDef)
			if err != nil {
				return parts, err
			}
			parts.columns, parts.constraints = append(parts.columns, c), append(parts.constraints, c.constraints...)
		case *pg.Node_Constraint:
			parts.constraints = append(parts.constraints, n.Constraint)
		case *pg.Node_TableLikeClause:
			l, err := t.copyColumns(n.TableLikeClause)
			if err != nil {
				return parts, err
			}
			parts.likes = append(parts.likes, l)
		}
	}
	return parts, nil
}

// parquetServer is the one foreign server.
const parquetServer = "parquet"

func (d *command) createForeignTable(stmt *pg.CreateForeignTableStmt) error {
	base := stmt.BaseStmt
	if err := checkTableForm(base); err != nil {
		return err
	}
	if stmt.Servername != parquetServer {
		return pgerror.New(pgerror.UndefinedObject, `server "%s" does not exist`, stmt.Servername).WithHint(`The one server is "%s".`, parquetServer)
	}
	t, err := d.newRelation(catalog.KindForeign, base.Relation, base.IfNotExists)
	if t == nil {
		return err
	}
	parts, err := t.defineColumns(base.TableElts)
	if err != nil {
		return err
	}
	if len(parts.constraints) > 0 || slices.ContainsFunc(parts.columns, func(c newColumn) bool { return c.value != nil || c.serial }) {
		return pgerror.Unsupported("a constraint or a default on a foreign table")
	}
	if slices.ContainsFunc(base.TableElts, func(n *pg.Node) bool { return len(n.GetColumnDef().GetFdwoptions()) > 0 }) {
		return pgerror.Unsupported("an option on a column of a foreign table")
	}
	for _, c := range t.Columns {
		c.InFile = c.Name
	}
	if err := t.setPath(stmt.Options); err != nil {
		return err
	}
	if err := t.save(); err != nil {
		return err
	}
	return d.checkFiles(t.Relation)
}

// setPath points a foreign table at its files. One without columns takes theirs.
func (t *draft) setPath(options []*pg.Node) error {
	var path string
	for _, node := range options {
		option := node.GetDefElem()
		if option.Defname != "path" {
			return pgerror.New(pgerror.FDWInvalidOptionName, `invalid option "%s"`, option.Defname).WithHint("Valid options in this context are: path")
		}
		path = option.Arg.GetString_().GetSval()
	}
	if path == "" {
		return pgerror.New(pgerror.InvalidParameterValue, `a foreign table needs the option "path"`)
	}
	if err := t.rights().CheckReadFiles(); err != nil {
		return err
	}
	files, err := t.host.ReadFiles(t.ctx, "read_parquet", []string{path}, nil)
	if err != nil {
		return err
	}
	// The next server may start in another folder.
	if t.Path = path; !strings.Contains(path, "://") {
		if t.Path, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	if len(t.Columns) > 0 {
		return nil
	}
	for _, found := range files.Source.Columns() {
		c, err := t.appendColumn(found.Name, found.Type)
		if err != nil {
			return err
		}
		c.InFile = c.Name
	}
	return nil
}

// checkFiles fails unless a foreign table that has been saved can be read.
func (d *command) checkFiles(r *catalog.Relation) error {
	_, err := d.bindText("SELECT * FROM "+d.snapshot().QualifiedName(&r.Header), d.host)
	return err
}
