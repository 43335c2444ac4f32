package rules

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// A Set has one bit for each rule, so this fails to compile at the 65th.
const _ Set = 1 << (ruleCount - 1)

// The rules whose meaning steering knows.
const (
	// ObservedRows reads the counts that Run is given.
	ObservedRows Set = 1 << observedRows
	// Joined is in the signature of every plan that has a join.
	Joined Set = 1 << connectJoins
)

// InCategory returns the rules of a category.
func InCategory(c Category) Set {
	var set Set
	for r := range ruleCount {
		if registry[r].Category == c {
			set.add(r)
		}
	}
	return set
}

// Len returns the number of rules in s.
func (s Set) Len() int { return bits.OnesCount64(uint64(s)) }

// Each yields each rule of s as a set of its own.
func (s Set) Each() iter.Seq[Set] {
	return func(yield func(Set) bool) {
		for rest := s; rest != 0 && yield(rest&-rest); rest &= rest - 1 {
		}
	}
}

// String lists the names in alphabetical order, which does not depend on the registry's.
func (s Set) String() string { return strings.Join(slices.Sorted(slices.Values(s.Names())), ", ") }

// Flipping returns the configuration in which those rules, unless required, differ from their default.
func Flipping(s Set) Config { return Config{flipped: s &^ InCategory(Required)} }

// Flipped returns the rules that differ from their default.
func (c Config) Flipped() Set { return c.flipped }

// Enabled returns the rules that are on although they are off by default.
func (c Config) Enabled() Set { return c.flipped & InCategory(OffByDefault) }

// Disabled returns the rules that are off although they are on by default.
func (c Config) Disabled() Set { return c.flipped &^ InCategory(OffByDefault) }

// MarshalText writes the rules by name, as "disabled, ...; enabled, ...".
func (c Config) MarshalText() ([]byte, error) {
	return []byte(c.Disabled().String() + "; " + c.Enabled().String()), nil
}

// UnmarshalText fails if a rule is not in the registry.
func (c *Config) UnmarshalText(text []byte) (err error) {
	disabled, enabled, _ := strings.Cut(string(text), ";")
	*c, err = NewConfig(SplitNames(disabled), SplitNames(enabled))
	return err
}
