package types

import (
	"regexp"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// aclLetters has a letter for each right, from the lowest bit.
const aclLetters = "arwdDxtXUCTcsA"

// Access is a decoded aclitem. An empty Grantee is PUBLIC.
type Access struct {
	Grantee, Grantor  string
	Rights, Grantable uint32
}

var (
	aclSyntax    = regexp.MustCompile(`^\s*(?:(?:group|user)\s+)?("(?:[^"]|"")*"|\w*)=([a-zA-Z*]*)/("(?:[^"]|"")*"|\w+)\s*$`)
	aclPlainName = regexp.MustCompile(`^\w*$`)
)

// ParseACLItem reads grantee=rights/grantor.
func ParseACLItem(text string) (Access, error) {
	parts := aclSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Access{}, invalidInput(ACLItem, text)
	}
	a := Access{Grantee: unquoteRole(parts[1]), Grantor: unquoteRole(parts[3])}
	var last uint32
	for _, letter := range parts[2] {
		switch bit := strings.IndexRune(aclLetters, letter); {
		case letter == '*':
			a.Grantable |= last
		case bit < 0:
			return Access{}, pgerror.New(pgerror.InvalidTextRepresentation, `invalid mode character: must be one of "%s"`, aclLetters)
		default:
			last = 1 << bit
			a.Rights |= last
		}
	}
	return a, nil
}

// String returns the text of the aclitem.
func (a Access) String() string {
	text := append([]byte(quoteRole(a.Grantee)), '=')
	for bit := range len(aclLetters) {
		if a.Rights>>bit&1 != 0 {
			text = append(text, aclLetters[bit])
		}
		if a.Grantable>>bit&1 != 0 {
			text = append(text, '*')
		}
	}
	return string(text) + "/" + quoteRole(a.Grantor)
}

func quoteRole(name string) string {
	if aclPlainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func unquoteRole(text string) string {
	if !strings.HasPrefix(text, `"`) {
		return text
	}
	return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
}
