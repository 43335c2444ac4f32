package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/server/access"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// identity is whose rights a session uses. It is among the settings, so that it follows a transaction's fate as they do.
type identity struct {
	// session is nil in the default values.
	session                  *Session
	sessionUser, currentUser catalog.OID
}

// identitySettings are those that stand for the identity. RESET ALL spares them.
var identitySettings = []string{"session_authorization", "role", "is_superuser"}

// become sets the session user, and the role of SET ROLE, which may be nil.
func (v *values) become(user, role *catalog.Role) {
	current := cmp.Or(role, user)
	v.sessionUser, v.currentUser = user.OID, current.OID
	v.text = maps.Clone(v.text)
	v.text["session_authorization"], v.text["role"], v.text["is_superuser"] = user.Name, "none", onOff(current.Superuser)
	if role != nil {
		v.text["role"] = role.Name
	}
}

// latestCatalog returns the catalog with the open transaction's changes, if there is one.
func (s *Session) latestCatalog() catalog.Snapshot {
	if s.tx.store != nil {
		return s.tx.store.Snapshot()
	}
	return s.config.Catalog.Snapshot()
}

func errNoSuchRole(name string) error {
	return pgerror.New(pgerror.InvalidParameterValue, `role "%s" does not exist`, name)
}

func setRole(v *values, _, name string) (string, error) {
	if v.session == nil {
		return name, nil
	}
	snapshot := v.session.latestCatalog()
	user, role := snapshot.Rights(v.sessionUser), snapshot.RoleNamed(name)
	switch {
	case name == "none":
	case role == nil:
		return "", errNoSuchRole(name)
	case !user.MemberOf(role.OID):
		return "", pgerror.New(pgerror.InsufficientPrivilege, `permission denied to set role "%s"`, name)
	}
	v.become(user.Role, role)
	return name, nil
}

func setSessionAuthorization(v *values, _, name string) (string, error) {
	if v.session == nil {
		return name, nil
	}
	snapshot := v.session.latestCatalog()
	authenticated, role := snapshot.Rights(v.session.user).Role, snapshot.RoleNamed(name)
	switch {
	case name == v.session.login.User:
		role = authenticated
	case role == nil:
		return "", errNoSuchRole(name)
	case role.OID != authenticated.OID && !authenticated.Superuser:
		return "", pgerror.New(pgerror.InsufficientPrivilege, `permission denied to set session authorization "%s"`, name)
	}
	v.become(role, nil)
	return name, nil
}

// User is current_user.
func (e *env) User() string {
	return e.Statement().Snapshot().Rights(e.session.settings.now().currentUser).Role.Name
}

// Rights makes env a binder.Guarded.
func (e *env) Rights() catalog.Rights { return e.Statement().Rights() }

var _ binder.Guarded = (*env)(nil)

// accessAction returns what runs a statement about roles or privileges, or nil.
func (s *Session) accessAction(node *pg_query.Node) func(*env) (tag string, err error) {
	cmd := access.Find(node)
	if cmd == nil {
		return nil
	}
	return func(e *env) (string, error) {
		if err := s.checkWritable(cmd.Tag); err != nil {
			return "", err
		}
		s.settings.noteQuery()
		return cmd.Tag, cmd.Run(&access.Env{
			Context: e.ctx, Statement: e.Statement(), SessionUser: s.settings.now().sessionUser, Style: e.style,
			Notify: s.tell, EditSettings: s.editSettings, Drop: e.dropObjects,
		})
	}
}

// tell sends a NOTICE or a WARNING, if client_min_messages lets it through.
func (s *Session) tell(severity string, notice *pgerror.Error) {
	if least := s.settings.now().get("client_min_messages"); least != "error" && (least != "warning" || severity == "WARNING") {
		s.login.Notify(severity, notice)
	}
}

// editSettings returns a stored list of name=value as the SET or RESET of ALTER ROLE or ALTER DATABASE leaves it.
func (s *Session) editSettings(stored []string, stmt *pg_query.VariableSetStmt) ([]string, error) {
	now := s.settings.now()
	if stmt.Kind == pg_query.VariableSetKind_VAR_RESET_ALL {
		return slices.DeleteFunc(stored, func(item string) bool {
			name, _, _ := strings.Cut(item, "=")
			return now.checkMaySet(name) == nil
		}), nil
	}
	if err := now.checkMaySet(stmt.Name); err != nil {
		return nil, err
	}
	def, err := findDefinition(stmt.Name)
	if err != nil {
		return nil, err
	}
	prefix := def.name + "="
	text := now.get(strings.ToLower(def.name))
	same := func(item string) bool { return strings.HasPrefix(item, prefix) }
	switch stmt.Kind {
	case pg_query.VariableSetKind_VAR_RESET, pg_query.VariableSetKind_VAR_SET_DEFAULT:
		return slices.DeleteFunc(stored, same), nil
	case pg_query.VariableSetKind_VAR_SET_VALUE:
		if text, err = settingText(stmt.Name, stmt.Args); err != nil {
			return nil, err
		}
	}
	if _, err := now.with(def, text); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(stored, same); i >= 0 {
		return slices.Replace(stored, i, i+1, prefix+text), nil
	}
	return append(stored, prefix+text), nil
}

// withoutRowValues drops the detail of a broken constraint, which shows a row, if the user may not read its table.
func (e *env) withoutRowValues(err error) error {
	if err == nil {
		return nil
	}
	broken := *pgerror.From(err)
	if broken.Table == "" {
		return err
	}
	if schema := e.Statement().SchemaNamed(broken.Schema); schema != nil {
		if r := e.Statement().Snapshot().Named(schema.OID, broken.Table); r != nil && !e.Rights().Has(r, catalog.Select) {
			broken.Detail = ""
		}
	}
	return &broken
}

// withoutSecret keeps a syntax error from quoting a password.
func withoutSecret(sql string, err error) error {
	if err == nil {
		return nil
	}
	e := pgerror.From(err)
	if start := access.SecretStart(sql); start < 0 || e.Position > 0 && e.Position <= start {
		return err
	}
	message, _, _ := strings.Cut(e.Message, " at or near ")
	return &pgerror.Error{Code: e.Code, Message: message, Position: e.Position}
}
