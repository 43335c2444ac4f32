package session

import (
	"context"
	"slices"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/catalog/pgcatalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// env is the session as one statement sees it: its function.Env and its binder.Catalog.
// Workers use it, so it reaches only what is fixed or locked.
type env struct {
	session *Session
	ctx     context.Context
	style   *types.Style
	started time.Time
	// source is the statement that is being analyzed, if one is.
	source parser.Statement
	// statement is made at its first use: see Statement.
	statement *catalog.Statement
}

func (s *Session) newEnv(ctx context.Context) *env {
	e := &env{session: s, ctx: ctx, style: s.style(), started: s.requestTime}
	e.style.Names = pgcatalog.NewInspector(e)
	return e
}

func (s *Session) style() *types.Style {
	now := s.settings.now()
	return &types.Style{Zone: now.zone, ExtraFloatDigits: now.extraFloatDigits, Now: s.tx.started}
}

func (e *env) binderOptions(params parameters) binder.Options {
	return binder.Options{Catalog: e, Env: e, ParamTypes: slices.Clone(params.types), AllowParams: params.open, Argument: params.argument}
}

func (e *env) Context() context.Context { return e.ctx }
func (e *env) Style() *types.Style      { return e.style }
func (e *env) StatementTime() time.Time { return e.started }
func (e *env) Database() string         { return e.session.login.Database }
func (e *env) Random() *function.Random { return &e.session.random }
func (e *env) BackendPID() int32        { return e.session.pid }

func (e *env) Setting(name string) (string, bool) {
	setting, err := e.session.settings.show(name)
	return setting.Value, err == nil
}

func (e *env) SetSetting(name, value string, local bool) error {
	return e.session.settings.set(name, value, local)
}

func (e *env) SearchPath() []string {
	var path []string
	for _, schema := range e.Statement().SearchPath(false) {
		path = append(path, schema.Name)
	}
	return path
}

func (e *env) Table(ctx context.Context, schema, name string) (*catalog.Table, error) {
	return e.Statement().OpenFor(ctx, schema, name, table.AccessShare, catalog.Select)
}

func (e *env) ReadFiles(ctx context.Context, function string, paths []string, options map[string]string) (*catalog.Table, error) {
	return e.Statement().ReadFiles(ctx, function, paths, options)
}
