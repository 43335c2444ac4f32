package parquet

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

// partitionKey is a name that folders such as day=2026-01-01 give values to.
type partitionKey struct {
	name string
	// texts has a value for each file: NULL where it is marked so, and where the file has no such folder.
	texts   []types.Value
	present int
}

// partitionKeys returns the keys in the folders of the paths, in order of appearance.
func partitionKeys(paths []string) (keys []*partitionKey) {
	for i, path := range paths {
		var seen []*partitionKey
		for folder := range strings.SplitSeq(path[:strings.LastIndexByte(path, '/')+1], "/") {
			name, text, ok := strings.Cut(folder, "=")
			if !ok || name == "" {
				continue
			}
			name = unescape(name)
			k := slices.IndexFunc(keys, func(k *partitionKey) bool { return k.name == name })
			if k < 0 {
				k, keys = len(keys), append(keys, &partitionKey{name: name, texts: slices.Repeat([]types.Value{types.Null}, len(paths))})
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
	{types.Timestamp, regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?$`)},
	{types.Bool, regexp.MustCompile(`^(true|false)$`)},
}

// parse returns the key's values as type t, if all are valid, and spelled so where spelling is not nil.
func (k *partitionKey) parse(t types.Type, spelling *regexp.Regexp) []types.Value {
	values := make([]types.Value, len(k.texts))
	for i, text := range k.texts {
		var err error
		switch {
		case text.Null:
			values[i] = text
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

func (k *partitionKey) infer() (types.Type, []types.Value) {
	if slices.ContainsFunc(k.texts, func(v types.Value) bool { return !v.Null }) {
		for _, candidate := range partitionTypes {
			if values := k.parse(candidate.typ, candidate.spelling); values != nil {
				return candidate.typ, values
			}
		}
	}
	return types.Text, k.texts
}

// addPartition makes the key a column. If the files store one of that name too, the paths stand
// in for it, so that it prunes, provided that every path has a value of its type.
func (d *dataset) addPartition(key *partitionKey) {
	c := slices.IndexFunc(d.columns[:d.stored], func(c storage.Column) bool { return strings.EqualFold(c.Name, key.name) })
	if c < 0 {
		typ, values := key.infer()
		d.columns = append(d.columns, storage.Column{Name: key.name, Type: typ})
		d.details = append(d.details, columnDetail{partition: values})
		return
	}
	if t := d.columns[c].Type; key.present == len(d.parts) && d.details[c].err == nil && t.EqualIsSame() {
		d.details[c].partition = key.parse(t, nil)
	}
}

func (d *dataset) addPaths(name string) error {
	if slices.ContainsFunc(d.columns, func(c storage.Column) bool { return strings.EqualFold(c.Name, name) }) {
		return pgerror.New(pgerror.DuplicateColumn, "the files already have a column %q", name)
	}
	paths := make([]types.Value, len(d.parts))
	for i, p := range d.parts {
		paths[i] = types.TextValue(strings.ToValidUTF8(p.path, "\uFFFD"))
	}
	d.columns = append(d.columns, storage.Column{Name: name, Type: types.Text})
	d.details = append(d.details, columnDetail{partition: paths})
	return nil
}
