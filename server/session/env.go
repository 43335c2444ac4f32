package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// env is the session as one statement sees it: its function.Env and its binder.Catalog.
// Workers use it, so it reaches only what is fixed or locked.
type env struct {
	session *Session
	ctx     context.Context
	style   *types.Style
	started time.Time
	// statement is made at its first use: see Statement.
	statement *catalog.Statement
}

func (s *Session) newEnv(ctx context.Context) *env {
	return &env{session: s, ctx: ctx, style: s.style(), started: s.requestTime}
}

func (s *Session) style() *types.Style {
	now := s.settings.now()
	return &types.Style{Zone: now.zone, ExtraFloatDigits: now.extraFloatDigits, Now: s.tx.started}
}

func (e *env) binderOptions(params parameters) binder.Options {
	return binder.Options{Catalog: e, Env: e, ParamTypes: slices.Clone(params.types), AllowParams: params.open}
}

func (e *env) Context() context.Context { return e.ctx }
func (e *env) Style() *types.Style      { return e.style }
func (e *env) StatementTime() time.Time { return e.started }
func (e *env) User() string             { return e.session.login.User }
func (e *env) Database() string         { return e.session.login.Database }
func (e *env) BackendPID() int32        { return e.session.pid }

func (e *env) Setting(name string) (string, bool) {
	setting, err := e.session.settings.show(name)
	return setting.Value, err == nil
}

func (e *env) SetSetting(name, value string, local bool) error {
	return e.session.settings.set(name, value, local)
}

func (e *env) SearchPath() []string {
	existing := []string{catalog.Public, "winnow"}
	var path []string
	for _, schema := range e.session.settings.now().searchPath {
		if schema == "$user" {
			schema = e.User()
		}
		if (schema == systemSchema || slices.Contains(existing, schema)) && !slices.Contains(path, schema) {
			path = append(path, schema)
		}
	}
	return path
}

// systemSchema is searched first unless the search path places it.
const systemSchema = "pg_catalog"

func (e *env) Table(ctx context.Context, schema, name string) (*catalog.Table, error) {
	schemas := []string{schema}
	if schema == "" {
		if schemas = e.SearchPath(); !slices.Contains(schemas, systemSchema) {
			schemas = slices.Insert(schemas, 0, systemSchema)
		}
	}
	for _, schema := range schemas {
		if table, err := e.session.config.Catalog.Table(ctx, schema, name); table != nil || err != nil {
			return table, err
		}
	}
	return nil, nil
}

func (e *env) ReadFiles(ctx context.Context, function string, paths []string, options map[string]string) (*catalog.Table, error) {
	if function != "read_parquet" {
		return nil, pgerror.Unsupported("%s", function)
	}
	if len(options) > 0 {
		return nil, pgerror.Unsupported("option \"%s\" of %s", slices.Sorted(maps.Keys(options))[0], function)
	}
	return e.session.config.Catalog.ReadParquet(ctx, paths)
}
