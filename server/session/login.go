package session

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/access"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// Credentials returns the keys that check a user's password. An unknown user, and one whose password is
// missing or has expired, gets keys that look as real and match nothing. passwordless says that the user exists and has none.
func (e *Engine) Credentials(user string) (keys scram.StoredCredentials, passwordless bool) {
	snapshot, verifier := e.config.Catalog.Snapshot(), ""
	if role := snapshot.RoleNamed(user); role != nil {
		passwordless = role.Verifier == ""
		if role.ValidUntil == nil || *role.ValidUntil >= types.TimestampOf(time.Now()) {
			verifier = role.Verifier
		}
	}
	return access.Credentials(verifier, user, snapshot.Nonce()), passwordless
}

// Protected reports whether the first superuser has a password.
func (e *Engine) Protected() bool {
	return e.config.Catalog.Snapshot().Role(catalog.SuperuserOID).Verifier != ""
}

// Protect sets the password of the first superuser.
func (e *Engine) Protect(ctx context.Context, password string) error {
	tx := e.config.Catalog.Begin(table.ReadCommitted)
	defer tx.Rollback()
	role, err := catalog.Edit[*catalog.Role](ctx, tx, catalog.SuperuserOID)
	if err != nil {
		return err
	}
	if role.Verifier, err = access.NewVerifier(password); err != nil {
		return err
	}
	if err := tx.Put(ctx, role); err != nil {
		return err
	}
	return tx.Commit()
}

// loginRole returns the role of a user who may log in.
func (e *Engine) loginRole(user string) (*catalog.Role, error) {
	switch role := e.config.Catalog.Snapshot().RoleNamed(user); {
	case role == nil:
		return nil, pgerror.New(pgerror.InvalidAuthorizationSpecification, `role "%s" does not exist`, user)
	case !role.Login:
		return nil, pgerror.New(pgerror.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, user)
	default:
		return role, nil
	}
}

// admit gives a connected session its settings, and lists it among the engine's.
func (e *Engine) admit(s *Session, role *catalog.Role) error {
	snapshot := e.config.Catalog.Snapshot()
	database := snapshot.Database(s.database)
	if !snapshot.Rights(role.OID).Has(database, catalog.Connect) {
		return pgerror.New(pgerror.InsufficientPrivilege, `permission denied for database "%s"`, database.Name).
			WithDetail("User does not have CONNECT privilege.")
	}
	first := *defaultValues()
	first.session = s
	first.become(role, nil)
	s.settings.settingLayers = settingLayers{&first, &first}
	for _, setting := range e.config.Defaults {
		if err := s.settings.apply(setting.Name, setting.Value, false); err != nil {
			return err
		}
	}
	for _, stored := range slices.Concat(database.Settings, role.Settings, role.SettingsIn[s.database]) {
		name, value, _ := strings.Cut(stored, "=")
		// A value that no longer holds must not lock its user out.
		if err := s.settings.apply(name, value, false); err != nil {
			s.warnLater("%s", err)
		}
	}
	if err := s.settings.init(s.login.Settings); err != nil {
		return err
	}
	return e.sessions.add(s, role, database)
}

// roster is the open sessions.
type roster struct {
	mu    sync.Mutex
	byPID map[int32]*Session
}

// add lists a session, unless its role or its database has as many as it may.
func (r *roster) add(s *Session, role *catalog.Role, database *catalog.Database) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ofRole, ofDatabase int32
	for _, other := range r.byPID {
		if other.user == s.user {
			ofRole++
		}
		if other.database == s.database {
			ofDatabase++
		}
	}
	switch {
	case role.Superuser:
	case role.ConnectionLimit >= 0 && ofRole >= role.ConnectionLimit:
		return pgerror.New(pgerror.TooManyConnections, `too many connections for role "%s"`, role.Name)
	case database.ConnectionLimit >= 0 && ofDatabase >= database.ConnectionLimit:
		return pgerror.New(pgerror.TooManyConnections, `too many connections for database "%s"`, database.Name)
	}
	if r.byPID == nil {
		r.byPID = map[int32]*Session{}
	}
	r.byPID[s.pid] = s
	return nil
}

func (r *roster) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPID, s.pid)
}

func (r *roster) find(pid int32) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byPID[pid]
}

// all returns the sessions, by PID.
func (r *roster) all() []*Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byPID), func(a, b *Session) int { return int(a.pid - b.pid) })
}
