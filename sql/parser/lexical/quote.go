package lexical

import "strings"

// QuoteIdent returns name as it must be written in SQL, like PostgreSQL's quote_ident.
func QuoteIdent(name string) string {
	if isBare(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func isBare(name string) bool {
	for i := range len(name) {
		c := name[i]
		if (c < 'a' || c > 'z') && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && !Restricted(name)
}
