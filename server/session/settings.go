package session

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Setting is a run-time setting with its value as SHOW prints it.
type Setting struct{ Name, Value string }

// Check says whether the setting exists and can have its value.
func (s Setting) Check() error {
	def, err := findDefinition(s.Name)
	if err == nil {
		_, err = defaultValues().with(def, s.Value)
	}
	return err
}

// values is a value for every setting. It never changes once in use, so a savepoint is a copy of a pointer.
type values struct {
	// text is keyed by the name in lower case.
	text map[string]string

	// The rest is what the settings that statements consult stand for.
	identity
	idleInTransaction, idleSession time.Duration
	zone                           *time.Location
	extraFloatDigits               int
	timeout                        time.Duration
	lockTimeout, sendTimeout       time.Duration
	slowStatement                  time.Duration
	searchPath                     []string
	threads                        int
	disabledRules                  []string
	enabledRules                   []string
	rules                          rules.Config
}

func (v *values) get(key string) string { return v.text[key] }

// with returns a copy of v with one setting changed.
func (v *values) with(def *definition, text string) (*values, error) {
	c := *v
	canonical, err := def.parse(&c, def.name, text)
	if err != nil {
		return nil, err
	}
	return c.withText(strings.ToLower(def.name), canonical), nil
}

// settingLayers is the values in force, and those that a commit leaves: the same but for SET LOCAL.
type settingLayers struct{ current, lasting *values }

// settings is a session's settings. It is safe for concurrent use, since kernels read and set them.
type settings struct {
	mu sync.Mutex
	settingLayers
	// initial is what RESET returns to, and reported is what the client was last told.
	initial, reported *values
	// queried says that the transaction has run a query, which fixes its modes.
	queried bool
}

// transactionModes start each transaction as their default_ namesakes, and are never set for longer.
var transactionModes = []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable"}

func (s *settings) init(startup []Setting) error {
	for _, setting := range startup {
		if err := s.set(setting.Name, setting.Value, false); err != nil {
			return err
		}
	}
	s.initial = s.lasting
	return nil
}

func (s *settings) now() *values { return s.save().current }

func (s *settings) save() settingLayers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settingLayers
}

func (s *settings) restore(layers settingLayers) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settingLayers = layers
}

func (s *settings) begin() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queried = false
	for _, mode := range transactionModes {
		if want := s.lasting.get("default_" + mode); want != s.lasting.get(mode) {
			s.lasting = s.lasting.withText(mode, want)
		}
	}
	s.current = s.lasting
}

// withText is with for a value in its canonical form that stands for nothing more.
func (v *values) withText(key, text string) *values {
	c := *v
	c.text = maps.Clone(v.text)
	c.text[key] = text
	return &c
}

func (s *settings) commit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = s.lasting
}

func (s *settings) noteQuery() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queried = true
}

func (s *settings) hasQueried() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.queried
}

func (s *settings) show(name string) (Setting, error) {
	key := strings.ToLower(name)
	value, ok := s.now().text[key]
	if !ok {
		return Setting{}, errUnknownSetting(name)
	}
	if def := definitions[key]; def != nil {
		name = def.name
	}
	return Setting{Name: name, Value: value}, nil
}

// set changes a setting on the user's behalf.
func (s *settings) set(name, text string, local bool) error {
	if err := s.now().checkMaySet(name); err != nil {
		return err
	}
	return s.apply(name, text, local)
}

func (v *values) checkMaySet(name string) error {
	if strings.EqualFold(name, slowStatementSetting) && !v.session.latestCatalog().Rights(v.currentUser).Role.Superuser {
		return pgerror.New(pgerror.InsufficientPrivilege, `permission denied to set parameter "%s"`, slowStatementSetting)
	}
	return nil
}

func (s *settings) apply(name, text string, local bool) error {
	def, err := findDefinition(name)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	current, err := s.current.with(def, text)
	if err != nil {
		return err
	}
	if slices.Contains(transactionModes, def.name) {
		if err := s.checkModeChange(def.name, current.get(def.name)); err != nil {
			return err
		}
	} else if !local {
		if s.lasting, err = s.lasting.with(def, text); err != nil {
			return err
		}
	}
	s.current = current
	return nil
}

func (s *settings) checkModeChange(mode, value string) error {
	if !s.queried || value == s.current.get(mode) || mode == "transaction_read_only" && value == "on" {
		return nil
	}
	return pgerror.New(pgerror.ActiveSQLTransaction, "%s must be set before any query", mode)
}

func (s *settings) reset(name string, local bool) error {
	return s.set(name, s.initial.get(strings.ToLower(name)), local)
}

// resetAll spares the identity and the transaction's modes. Settings of the user's own stay known, and become empty.
func (s *settings) resetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settingLayers = settingLayers{s.allReset(s.current), s.allReset(s.lasting)}
}

func (s *settings) allReset(v *values) *values {
	reset := *s.initial
	reset.identity = v.identity
	reset.text = map[string]string{}
	for key := range s.current.text {
		reset.text[key] = s.initial.get(key)
	}
	for _, key := range slices.Concat(transactionModes, identitySettings) {
		reset.text[key] = v.get(key)
	}
	return &reset
}

// resetIdentity returns to the identity that the session began with.
func (s *settings) resetIdentity() {
	s.mu.Lock()
	defer s.mu.Unlock()
	reset := s.lasting
	for _, key := range identitySettings {
		reset = reset.withText(key, s.initial.get(key))
	}
	reset.identity = s.initial.identity
	s.settingLayers = settingLayers{reset, reset}
}

// ChangedSettings returns the settings that clients track whose values are new since the last call.
func (s *Session) ChangedSettings() []Setting {
	now, before := s.settings.now(), s.settings.reported
	if now == before {
		return nil
	}
	s.settings.reported = now
	var changed []Setting
	for _, def := range definitionList {
		key := strings.ToLower(def.name)
		if def.reported && (before == nil || before.get(key) != now.get(key)) {
			changed = append(changed, Setting{Name: def.name, Value: now.get(key)})
		}
	}
	return changed
}

func errUnknownSetting(name string) error {
	return pgerror.New(pgerror.UndefinedObject, "unrecognized configuration parameter \"%s\"", name)
}
