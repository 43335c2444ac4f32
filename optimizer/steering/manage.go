package steering

import (
	"strings"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Everything stands for all of a viewer's queries.
const Everything ID = 0

// Pin makes a query, or each of a group's, use a configuration whatever is learned. A nil one unpins.
func (a *Advisor) Pin(v Viewer, id ID, config *rules.Config) error {
	return a.edit(v, id, func(t *template) { t.pin = config })
}

// Forget drops the history of a query or of a group's queries, and what was learned from it.
func (a *Advisor) Forget(v Viewer, id ID) error { return a.edit(v, id, a.drop) }

func (a *Advisor) edit(v Viewer, id ID, change func(*template)) error {
	var found []*template
	a.update(func() bool {
		found = a.matching(func(t *template) bool {
			return v.sees(t.Owner) && (id == Everything || id == t.id() || id == t.groupID())
		})
		for _, t := range found {
			change(t)
		}
		return false
	})
	if len(found) == 0 && id != Everything {
		return pgerror.New(pgerror.UndefinedObject, "no query or group has the id %d", id).WithHint("The view winnow.queries lists them.")
	}
	return a.Save()
}

// Difference says in words how a configuration differs from the default.
func Difference(c rules.Config) string {
	var parts []string
	if c.Enabled() != 0 {
		parts = append(parts, c.Enabled().String()+" on")
	}
	if c.Disabled() != 0 {
		parts = append(parts, c.Disabled().String()+" off")
	}
	if parts == nil {
		return "the default rules"
	}
	return strings.Join(parts, "; ")
}
