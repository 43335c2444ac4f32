package session

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// This file has the steps into which a client can split a statement: Prepare, Bind and Execute.
// Outside a transaction block, all steps up to a Sync form one transaction.

// Argument is the value of a parameter, as a client gives it.
type Argument struct {
	Data         []byte
	Null, Binary bool
}

// step runs a step of a statement.
func (s *Session) step(work func(ctx context.Context) error) error {
	s.settle(nil)
	return s.request(func(ctx context.Context) error {
		if s.cancelPending.Swap(false) {
			return errCanceled
		}
		s.ensureTransaction()
		ctx, stop := s.withTimeout(ctx)
		defer stop()
		return work(ctx)
	})
}

// Prepare analyzes a statement and keeps it under a name. A declared type of 0 is inferred.
// The empty name is free to be used again.
func (s *Session) Prepare(name, sql string, declared []types.OID) error {
	return s.step(func(ctx context.Context) error {
		s.announce(sql)
		if name == "" {
			s.CloseStatement("")
		}
		statements, err := s.parse(sql)
		if err != nil {
			return err
		}
		if len(statements) > 1 {
			return pgerror.New(pgerror.SyntaxError, "cannot insert multiple commands into a prepared statement")
		}
		params := make([]types.Type, len(declared))
		for i, oid := range declared {
			if oid == 0 || oid == types.OIDUnknown {
				continue
			}
			if !types.Known(oid) {
				return pgerror.New(pgerror.UndefinedObject, "type with OID %d does not exist", oid)
			}
			params[i] = types.Of(oid)
		}
		if len(statements) == 0 {
			return s.prepare(ctx, name, statement{}, params)
		}
		return s.prepare(ctx, name, statements[0], params)
	})
}

// DescribeStatement returns the parameter types and the result of a prepared statement.
func (s *Session) DescribeStatement(name string) ([]types.Type, Description, error) {
	p, err := s.findPrepared(name)
	if err != nil {
		return nil, Description{}, err
	}
	return p.params, p.Description, s.checkUsable(!p.ReturnsRows)
}

// CloseStatement forgets a prepared statement, if it exists.
func (s *Session) CloseStatement(name string) { s.withNames(func() { delete(s.prepared, name) }) }

// Bind makes a portal of a prepared statement, with an argument for each parameter and a
// choice of form for each column, or one for all. It keeps no reference to the arguments.
func (s *Session) Bind(name, statementName string, args []Argument, binary []bool) error {
	return s.step(func(ctx context.Context) error {
		prep, err := s.findPrepared(statementName)
		if err != nil {
			return err
		}
		s.announce(prep.statement.source)
		if name == "" {
			s.ClosePortal("")
		} else if err := s.checkPortalName(name); err != nil {
			return err
		}
		cmd, err := s.revalidate(ctx, prep, func(i int, t types.Type) (types.Value, error) { return args[i].value(t, s.style()) })
		if err != nil {
			return err
		}
		if len(binary) > 1 && cmd.ReturnsRows && len(binary) != len(cmd.Columns) {
			return pgerror.New(pgerror.ProtocolViolation, "bind message has %d result formats but query has %d columns", len(binary), len(cmd.Columns))
		}
		values, params := make([]types.Value, len(args)), prep.paramsOf(cmd)
		p := s.newPortal(cmd, values)
		for i, arg := range args {
			if values[i], err = arg.value(params[i], p.env.style); err != nil {
				p.close()
				return err
			}
		}
		if p.statement, p.sql = prep.statement, prep.statement.source; prep.late {
			p.undescribed = prep
		}
		p.Columns = slices.Clone(p.Columns)
		for i := range p.Columns {
			p.Columns[i].Binary = len(binary) > 0 && binary[min(i, len(binary)-1)]
		}
		s.withNames(func() { s.portals[name] = p })
		return nil
	})
}

func (a Argument) value(t types.Type, style *types.Style) (types.Value, error) {
	switch {
	case a.Null:
		return types.Null, nil
	case a.Binary:
		return types.ParseBinary(t, a.Data)
	case !utf8.Valid(a.Data) || bytes.IndexByte(a.Data, 0) >= 0:
		return types.Null, pgerror.New(pgerror.CharacterNotInRepertoire, "invalid byte sequence for encoding \"UTF8\"")
	}
	return types.Parse(t, string(a.Data), style)
}

// DescribePortal returns the result of a portal or a cursor.
func (s *Session) DescribePortal(name string) (Description, error) {
	p, err := s.findPortal("portal", name)
	if err != nil {
		return Description{}, err
	}
	if p.undescribed != nil {
		p.undescribed.told, p.undescribed = p.Description, nil
	}
	return p.Description, s.checkUsable(!p.ReturnsRows)
}

// Execute sends a portal's next rows: at most limit, unless that is 0. If it sent that many
// the portal is suspended, and the statement is not complete.
func (s *Session) Execute(name string, limit int64, out Output) (suspended bool, err error) {
	if limit == 0 {
		limit = allRows
	}
	err = s.step(func(ctx context.Context) error {
		p, err := s.findPortal("portal", name)
		if err != nil {
			return err
		}
		s.announce(p.sql)
		s.timing.ran = true
		if err := s.checkUsable(p.command.endsFailure); err != nil {
			return err
		}
		if err := p.checkDescribed(); err != nil {
			return err
		}
		if err := s.startOnce(ctx, name, p); err != nil {
			return err
		}
		n, err := s.send(ctx, p, limit, out)
		if suspended = err == nil && n == limit; suspended || err != nil {
			return err
		}
		return out.Complete(p.tag(n))
	})
	return suspended, err
}

// startOnce starts a named portal, unless it has started and has rows to go on with.
func (s *Session) startOnce(ctx context.Context, name string, p *portal) error {
	switch {
	case p.failed || p.started && !p.ReturnsRows && p.outcome.tag != "":
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "portal \"%s\" cannot be run", name)
	case p.started:
		return nil
	}
	// The command may end the transaction, and so drop its own portal, which is then left to be closed here.
	defer func() {
		if s.portals[name] != p {
			p.close()
		}
	}()
	return s.startPortal(ctx, p, true)
}

// Sync ends the transaction, unless it is a block.
func (s *Session) Sync() error {
	defer s.settle(nil)
	return s.request(func(context.Context) error {
		return s.commitImplicit()
	})
}
