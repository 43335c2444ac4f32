package catalog

import (
	"context"
	"regexp"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

var namePart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s."][^\s.]*))\s*(\.|$)`)

// SplitWritten reads a dotted name as SQL does: parts without quotes are folded to lower case.
func SplitWritten(text string) (parts []string, ok bool) {
	for {
		m := namePart.FindStringSubmatch(text)
		if m == nil {
			return nil, false
		}
		bare := []byte(m[2])
		for i, c := range bare {
			if c >= 'A' && c <= 'Z' {
				bare[i] += 'a' - 'A'
			}
		}
		parts = append(parts, types.ClipName(strings.ReplaceAll(m[1], `""`, `"`)+string(bare)))
		if text = text[len(m[0]):]; m[3] == "" {
			return parts, true
		}
	}
}

// FindWritten is Find for a name as it is written in SQL, and fails if there is no such relation or index.
func (s *Statement) FindWritten(ctx context.Context, text string) (Object, error) {
	parts, ok := SplitWritten(text)
	switch whole := strings.Join(parts, "."); {
	case !ok:
		return nil, pgerror.New(pgerror.InvalidName, "invalid name syntax")
	case len(parts) > 3:
		return nil, pgerror.New(pgerror.SyntaxError, "improper relation name (too many dotted names): %s", whole)
	case len(parts) == 3 && s.Snapshot().DatabaseNamed(parts[0]) != s.Snapshot().Database(s.Database):
		return nil, pgerror.New(pgerror.FeatureNotSupported, `cross-database references are not implemented: "%s"`, whole)
	}
	parts = parts[max(len(parts)-2, 0):]
	schema := ""
	if len(parts) == 2 {
		if schema = parts[0]; s.SchemaNamed(schema) == nil && schema != TempAlias {
			return nil, pgerror.New(pgerror.InvalidSchemaName, `schema "%s" does not exist`, schema)
		}
	}
	found, err := s.Find(ctx, schema, parts[len(parts)-1])
	if found == nil && err == nil {
		err = pgerror.New(pgerror.UndefinedTable, `relation "%s" does not exist`, strings.Join(parts, "."))
	}
	return found, err
}
