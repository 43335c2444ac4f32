// Package hive reads and writes the names of folders such as day=2026-01-01, which give a value to all the rows below them.
package hive

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/types"
)

// Key is a name that folders such as day=2026-01-01 give values to.
type Key struct {
	Name string
	// texts has a value for each file: NULL where it is marked so, and where the file has no such folder.
	texts   []types.Value
	present int
}

// Keys returns the keys in the folders of the paths, in order of appearance.
func Keys(paths []string) (keys []*Key) {
	for i, path := range paths {
		var seen []*Key
		for folder := range strings.SplitSeq(path[:strings.LastIndexByte(path, '/')+1], "/") {
			name, text, ok := strings.Cut(folder, "=")
			if !ok || name == "" {
				continue
			}
			name = unescape(name)
			k := slices.IndexFunc(keys, func(k *Key) bool { return strings.EqualFold(k.Name, name) })
			if k < 0 {
				k, keys = len(keys), append(keys, &Key{Name: name, texts: slices.Repeat([]types.Value{types.Null}, len(paths))})
			}
			key := keys[k]
			if !slices.Contains(seen, key) {
				seen, key.present = append(seen, key), key.present+1
			}
			if key.texts[i] = types.Null; text != nullPartition && text != "NULL" {
				key.texts[i] = types.TextValue(unescape(text))
			}
		}
	}
	return keys
}

// unescape undoes percent-encoding where that gives text.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil && utf8.ValidString(plain) && !strings.Contains(plain, "\x00") {
		return plain
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// partitionTypes are tried in order. The spellings are strict, so that a code such as 007 stays text.
var partitionTypes = []struct {
	typ      types.Type
	spelling *regexp.Regexp
}{
	{types.Int8, regexp.MustCompile(`^(0|-?[1-9]\d*)$`)},
	{types.Date, regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)},
	{types.Timestamp, regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6}0*)?)?$`)},
	{types.TimestampTZ, regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z|[-+]\d\d(:?\d\d)?)$`)},
	{types.Bool, regexp.MustCompile(`^([Tt]rue|[Ff]alse)$`)},
}

// spelledAs returns the key's values as type t, if all are valid, and spelled so where spelling is not nil.
func (k *Key) spelledAs(t types.Type, spelling *regexp.Regexp) []types.Value {
	values := make([]types.Value, len(k.texts))
	for i, text := range k.texts {
		var err error
		switch {
		case text.Null, spelling != nil && isBlank(text):
			values[i] = types.Null
		case i > 0 && text == k.texts[i-1]:
			values[i] = values[i-1]
		case spelling != nil && !spelling.MatchString(text.Bytes):
			return nil
		default:
			if values[i], err = types.Parse(t, text.Bytes, nil); err != nil {
				return nil
			}
		}
	}
	return values
}

// Infer returns the first type that all the values are spelled as, and a value for each path.
func (k *Key) Infer() (types.Type, []types.Value) {
	if slices.ContainsFunc(k.texts, func(v types.Value) bool { return !isBlank(v) }) {
		for _, candidate := range partitionTypes {
			if values := k.spelledAs(candidate.typ, candidate.spelling); values != nil {
				return candidate.typ, values
			}
		}
	}
	return types.Text, k.texts
}

// Values returns a value of type t for each path, or nil if one is not valid.
func (k *Key) Values(t types.Type) []types.Value { return k.spelledAs(t, nil) }

// InAllPaths reports whether every path has a folder for the key.
func (k *Key) InAllPaths() bool { return k.present == len(k.texts) }

// isBlank reports whether a value is missing, or would be in a column that is not text.
func isBlank(text types.Value) bool {
	return text.Null || text.Bytes == "" || text.Bytes == "null"
}
