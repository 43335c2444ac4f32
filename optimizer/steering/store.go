package steering

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/optimizer/rules"
)

const formatVersion = 1

// envelope is what the store holds.
type envelope struct {
	Version  int
	Checksum uint32
	State    json.RawMessage
}

// state names rules by name only. What may name one that is gone is left as text until that is known.
type state struct {
	// Rules lists the rules of each category.
	Rules     []string
	Metrics   map[uint32]Metric
	Latest    Metric
	Templates []storedTemplate
	Groups    []storedGroup
}

type storedTemplate struct {
	Record  record
	Pin     string
	Learned json.RawMessage
}

type storedGroup struct {
	Signature  string
	Metric     Metric
	Candidates []string
	Model      *model
}

func ruleSet() (names []string) {
	for _, category := range switchable {
		names = append(names, category.String())
	}
	return names
}

func configText(c rules.Config) string {
	text, _ := c.MarshalText()
	return string(text)
}

func parseConfig(text string) (c rules.Config, ok bool) {
	err := c.UnmarshalText([]byte(text))
	return c, err == nil && text != ""
}

// Save writes the history and what was learned to the store. Tuning, pinning, forgetting and the guard do so by themselves.
func (a *Advisor) Save() error {
	a.saving.Lock()
	defer a.saving.Unlock()
	s, err := a.snapshot()
	if err != nil {
		return err
	}
	body, err := json.Marshal(s)
	if err != nil {
		return err
	}
	data, err := json.Marshal(envelope{formatVersion, crc32.ChecksumIEEE(body), body})
	if err != nil {
		return err
	}
	return a.store.Save(data)
}

// Close saves the history, unless there is none.
func (a *Advisor) Close() error {
	a.mu.Lock()
	empty := len(a.templates) == 0
	a.mu.Unlock()
	if empty {
		return nil
	}
	return a.Save()
}

func (a *Advisor) snapshot() (s state, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s = state{Rules: ruleSet(), Metrics: maps.Clone(a.metrics), Latest: a.latest}
	for _, t := range a.templates {
		stored := storedTemplate{Record: t.record}
		stored.Record.Samples = slices.Clone(t.Samples)
		if t.pin != nil {
			stored.Pin = configText(*t.pin)
		}
		if stored.Learned, err = json.Marshal(t.learned); err != nil {
			return s, err
		}
		s.Templates = append(s.Templates, stored)
	}
	for key, g := range a.groups {
		stored := storedGroup{Signature: key.signature, Metric: key.metric, Model: g.model}
		for _, c := range g.candidates {
			stored.Candidates = append(stored.Candidates, configText(c))
		}
		s.Groups = append(s.Groups, stored)
	}
	return s, nil
}

func (a *Advisor) load() error {
	data, err := a.store.Load()
	if data == nil || err != nil {
		return err
	}
	var e envelope
	if err := json.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Version != formatVersion {
		return fmt.Errorf("the format is %d, not %d", e.Version, formatVersion)
	}
	if e.Checksum != crc32.ChecksumIEEE(e.State) {
		return errors.New("the checksum is wrong")
	}
	var s state
	if err := json.Unmarshal(e.State, &s); err != nil {
		return err
	}
	return a.restore(s)
}

// restore keeps, if the rules have changed, only the history and the pins and candidates whose rules remain.
func (a *Advisor) restore(s state) error {
	sameRules := slices.Equal(s.Rules, ruleSet())
	maps.Copy(a.metrics, s.Metrics)
	a.latest = s.Latest
	for _, stored := range s.Templates {
		t := &template{record: stored.Record}
		if pin, ok := parseConfig(stored.Pin); ok {
			t.pin = &pin
		}
		if !sameRules {
			t.Stale = true
		} else if err := json.Unmarshal(stored.Learned, &t.learned); err != nil {
			return err
		}
		a.remember(t)
	}
	for _, stored := range s.Groups {
		key := groupKey{stored.Signature, stored.Metric}
		g := a.groupFor(key)
		for _, text := range stored.Candidates {
			if c, ok := parseConfig(text); ok {
				g.add(c)
			}
		}
		if sameRules && stored.Model != nil && stored.Model.Network.wellFormed() {
			g.model = stored.Model
		}
		a.conclude(key)
	}
	return nil
}
