package csv

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// choice is a Boolean option that is detected unless it is given.
type choice uint8

const (
	detect choice = iota
	yes
	no
)

// format holds the options on which a file's survey depends.
type format struct {
	encoding string
	// delimiter is 0 if it is to be detected; quote is 0 if there is none.
	delimiter, quote, escape byte
	header, trim             choice
	// These are negative if they are not given.
	skip, skipLast, headerRows int
	padding                    bool
	null                       string
	hasNull                    bool
	order                      dateOrder
}

type options struct {
	format
	decimal           byte
	names             []string
	types             map[string]types.Type
	allText, filename bool
}

// synonyms are the names that other programs give the options.
var synonyms = map[string]string{
	"delim": "delimiter", "sep": "delimiter", "separator": "delimiter", "nullstr": "null", "na": "null",
	"decimal_separator": "decimal", "all_varchar": "all_text",
}

const optionNames = "delimiter, quote, escape, header, header_rows, skip, skip_last, null, null_padding, " +
	"trim, encoding, decimal, date_order, names, types, all_text and filename"

func parseOptions(given map[string]string) (*options, error) {
	o := &options{format: format{quote: '"', skip: -1, skipLast: -1, headerRows: -1}}
	seen := map[string]bool{}
	for _, written := range slices.Sorted(maps.Keys(given)) {
		name := cmp.Or(synonyms[written], written)
		if seen[name] {
			return nil, pgerror.New(pgerror.SyntaxError, "option %q of read_csv is given twice", name)
		}
		seen[name] = true
		wanted, err := o.set(name, given[written])
		if err != nil {
			return nil, err
		}
		if wanted != "" {
			return nil, invalidOption("option %q of read_csv must be %s, not %q", written, wanted, given[written])
		}
	}
	switch {
	case o.delimiter != 0 && o.delimiter == o.quote:
		return nil, invalidOption("the delimiter and the quote must be different")
	case o.escape != 0 && o.quote == 0:
		return nil, invalidOption("an escape needs a quote")
	case o.header == no && o.headerRows > 0, o.header == yes && o.headerRows == 0:
		return nil, invalidOption("options header and header_rows contradict each other")
	}
	return o, nil
}

func invalidOption(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// set returns what the value should have been, if it is not that.
func (o *options) set(name, value string) (wanted string, err error) {
	flags := map[string]*bool{"null_padding": &o.padding, "all_text": &o.allText, "filename": &o.filename}
	choices := map[string]*choice{"header": &o.header, "trim": &o.trim}
	counts := map[string]*int{"skip": &o.skip, "skip_last": &o.skipLast, "header_rows": &o.headerRows}
	characters := map[string]*byte{"delimiter": &o.delimiter, "quote": &o.quote, "escape": &o.escape}
	switch {
	case flags[name] != nil, choices[name] != nil:
		v, err := types.Parse(types.Bool, value, nil)
		if flag := flags[name]; flag != nil {
			*flag = v.Word != 0
		} else {
			*choices[name] = no - choice(v.Word)
		}
		return unless(err == nil, "true or false"), nil
	case counts[name] != nil:
		n, err := strconv.ParseUint(value, 10, 20)
		*counts[name] = int(n)
		return unless(err == nil, "a number of rows up to a million"), nil
	case characters[name] != nil:
		value = strings.ReplaceAll(value, `\t`, "\t")
		*characters[name] = (value + "\x00")[0]
		return unless(len(value) == 1 && value != "\n" && value != "\r" || value == "" && name != "delimiter", "one ASCII character"), nil
	}
	switch name {
	case "null":
		o.null, o.hasNull = value, true
	case "decimal":
		o.decimal = (value + ".")[0]
		return unless(value == "." || value == ",", "a point or a comma"), nil
	case "date_order":
		o.order = map[string]dateOrder{"DMY": dayFirst, "MDY": monthFirst, "YMD": yearFirst}[strings.ToUpper(value)]
		return unless(o.order != 0, "DMY, MDY or YMD"), nil
	case "encoding":
		label := strings.NewReplacer("win1", "windows-1", "utf16", "utf-16", "latin-", "latin").Replace(strings.ToLower(value))
		_, err := htmlindex.Get(label)
		o.encoding = label
		return unless(err == nil, "the name of an encoding, such as utf-8, utf-16 or windows-1252"), nil
	case "names":
		for _, name := range splitList(value) {
			o.names = append(o.names, unquoteName(name))
		}
		return unless(len(o.names) > 0, "a list of names"), nil
	case "types":
		return o.setTypes(value)
	default:
		return "", invalidOption("read_csv has no option %q", name).WithHint("The options are %s.", optionNames)
	}
	return "", nil
}

func unless(ok bool, wanted string) string {
	if ok {
		return ""
	}
	return wanted
}

var (
	listItem    = regexp.MustCompile(`(?:"[^"]*"|\([^)]*\)|[^,])+`)
	typedColumn = regexp.MustCompile(`^((?:"[^"]*")+|[^\s"]+)\s+(\w[\w ]*?)\s*(?:\(\s*(\d{1,9})\s*(?:,\s*(\d{1,9})\s*)?\))?$`)
	// typeNames maps the names of SQL to those of pg_type.
	typeNames = map[string]string{
		"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "real": "float4", "float": "float8",
		"double": "float8", "double precision": "float8", "decimal": "numeric", "boolean": "bool", "char": "bpchar",
		"character": "bpchar", "character varying": "varchar", "timestamp with time zone": "timestamptz",
		"timestamp without time zone": "timestamp",
	}
)

// splitList splits at the commas outside quotes and brackets. The list may be the text of an array.
func splitList(list string) []string {
	if strings.HasPrefix(list, "{") && strings.HasSuffix(list, "}") {
		list = list[1 : len(list)-1]
	}
	items := listItem.FindAllString(list, -1)
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func unquoteName(name string) string {
	if len(name) > 1 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

func (o *options) setTypes(list string) (wanted string, err error) {
	const example = "a list such as 'zip text, price numeric(8,2)', with each column once"
	o.types = map[string]types.Type{}
	for _, item := range splitList(list) {
		parts := typedColumn.FindStringSubmatch(item)
		if parts == nil {
			return example, nil
		}
		column, name := unquoteName(parts[1]), strings.ToLower(parts[2])
		if _, again := o.types[column]; again {
			return example, nil
		}
		var mods []int32
		for _, digits := range parts[3:] {
			if n, err := strconv.ParseInt(digits, 10, 32); err == nil {
				mods = append(mods, int32(n))
			}
		}
		if o.types[column], err = types.Lookup(cmp.Or(typeNames[name], name), mods); err != nil {
			return "", err
		}
	}
	return unless(len(o.types) > 0, example), nil
}
