package hive

import (
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/sql/types"
)

// Folder returns the name of the folder for one value of a column.
func Folder(column string, t types.Type, value types.Value) string {
	text := nullPartition
	switch {
	case value.Null:
	case t.OID == types.OIDBool:
		text = fmt.Sprint(value.Word != 0)
	default:
		text = escape(string(types.AppendText(nil, t, value, nil)))
	}
	return escape(column) + "=" + text
}

const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// escape percent-encodes all but plain characters, and a first one that would hide a folder or spell a NULL.
func escape(text string) string {
	var out strings.Builder
	for i, c := range []byte(text) {
		plain := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' || i > 0 && (c == '_' || c == '.')
		if plain && (i > 0 || !strings.EqualFold(text, "NULL")) {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}
