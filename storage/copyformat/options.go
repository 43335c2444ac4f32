// Package copyformat reads and writes the text, CSV and binary formats of COPY, by PostgreSQL's rules.
//
// ParseOptions (options.go) checks a statement's options. A Decoder (decoder.go) turns a stream into
// batches, parsing blocks of lines (lines.go) or of binary rows (binary.go) in parallel. An Encoder
// (encoder.go) turns batches into rows of bytes.
package copyformat

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

// Option is one option of a COPY statement, as it was written.
type Option struct {
	Name string
	// Value is a word, a string, a number or a Boolean as text, if HasValue.
	Value    string
	HasValue bool
	// Columns is a list of names, and All is a star.
	Columns []string
	All     bool
	// Location is the offset in the statement, or negative.
	Location int32
}

// Direction tells COPY FROM from COPY TO.
type Direction uint8

// The directions.
const (
	From Direction = iota
	To
)

// Target is the table or query that rows belong to.
type Target struct {
	// Table is the name that errors show, without a schema. It is empty for a query.
	Table string
	// Columns are those of the stream, in its order.
	Columns []storage.Column
	// Unlisted names the table's other columns.
	Unlisted []string
	Style    *types.Style
}

// Options is a checked set of options.
type Options struct {
	// Binary tells the binary format from the two that are text.
	Binary bool
	// Freeze is the option of that name, which is no matter of the format.
	Freeze bool

	csv                 bool
	header, matchHeader bool
	dialect             delimited.Dialect
	null                string
	charset             *charset
	given               map[string]Option
}

// ParseOptions checks the options of a COPY in one of PostgreSQL's three formats.
func ParseOptions(list []Option, direction Direction) (*Options, error) {
	o := &Options{given: map[string]Option{}}
	for _, option := range list {
		if _, again := o.given[option.Name]; again {
			return nil, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		o.given[option.Name] = option
		if err := o.set(option, direction); err != nil {
			return nil, err
		}
	}
	if err := o.check(direction); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *Options) set(option Option, direction Direction) (err error) {
	name := option.Name
	if !option.HasValue && slices.Contains([]string{"format", "delimiter", "null", "quote", "escape", "encoding"}, name) {
		return pgerror.New(pgerror.SyntaxError, "%s requires a parameter", name)
	}
	switch name {
	case "delimiter", "null", "quote", "escape":
	case "format":
		if o.csv, o.Binary = option.Value == "csv", option.Value == "binary"; !o.csv && !o.Binary && option.Value != "text" {
			return pgerror.New(pgerror.InvalidParameterValue, `COPY format "%s" not recognized`, option.Value).At(option.Location)
		}
	case "freeze":
		o.Freeze, err = option.boolean("")
	case "header":
		if o.matchHeader = strings.EqualFold(option.Value, "match"); !o.matchHeader {
			o.header, err = option.boolean(` or "match"`)
		} else if o.header = true; direction == To {
			return pgerror.New(pgerror.FeatureNotSupported, `cannot use "%s" with HEADER in COPY TO`, option.Value)
		}
	case "force_quote", "force_not_null", "force_null":
		if len(option.Columns) == 0 && (!option.All || name != "force_quote") {
			return pgerror.New(pgerror.InvalidParameterValue, `argument to option "%s" must be a list of column names`, name).At(option.Location)
		}
	case "encoding":
		o.charset, err = findCharset(option)
	default:
		return pgerror.New(pgerror.SyntaxError, `option "%s" not recognized`, name).At(option.Location)
	}
	return err
}

func (option Option) boolean(alternative string) (bool, error) {
	switch value := strings.ToLower(option.Value); {
	case value == "false", value == "off", value == "0":
		return false, nil
	case value == "true", value == "on", value == "1", !option.HasValue && !option.All && option.Columns == nil:
		return true, nil
	}
	return false, pgerror.New(pgerror.SyntaxError, "%s requires a Boolean value%s", option.Name, alternative)
}

func (o *Options) has(name string) bool {
	_, ok := o.given[name]
	return ok
}

func (o *Options) text(name, otherwise string) string {
	if option, ok := o.given[name]; ok {
		return option.Value
	}
	return otherwise
}

// check fills in the defaults and tests how the options go together, in PostgreSQL's order.
func (o *Options) check(direction Direction) error {
	delimiter, null := o.text("delimiter", "\t"), o.text("null", `\N`)
	if o.csv {
		delimiter, null = o.text("delimiter", ","), o.text("null", "")
	}
	quote := o.text("quote", `"`)
	escape := o.text("escape", quote)
	const syntax, unsupported, invalid = pgerror.SyntaxError, pgerror.FeatureNotSupported, pgerror.InvalidParameterValue
	for _, rule := range []struct {
		broken  bool
		code    pgerror.Code
		message string
	}{
		{o.Binary && o.has("delimiter"), syntax, "cannot specify DELIMITER in BINARY mode"},
		{o.Binary && o.has("null"), syntax, "cannot specify NULL in BINARY mode"},
		{len(delimiter) != 1, unsupported, "COPY delimiter must be a single one-byte character"},
		{strings.ContainsAny(delimiter, "\r\n"), invalid, "COPY delimiter cannot be newline or carriage return"},
		{strings.ContainsAny(null, "\r\n"), invalid, "COPY null representation cannot use newline or carriage return"},
		{!o.csv && strings.ContainsAny(delimiter, `\.abcdefghijklmnopqrstuvwxyz0123456789`), invalid, `COPY delimiter cannot be "` + delimiter + `"`},
		{o.Binary && o.header, unsupported, "cannot specify HEADER in BINARY mode"},
		{!o.csv && o.has("quote"), unsupported, "COPY quote available only in CSV mode"},
		{len(quote) != 1, unsupported, "COPY quote must be a single one-byte character"},
		{o.csv && delimiter == quote, invalid, "COPY delimiter and quote must be different"},
		{!o.csv && o.has("escape"), unsupported, "COPY escape available only in CSV mode"},
		{len(escape) != 1, unsupported, "COPY escape must be a single one-byte character"},
		{!o.csv && o.has("force_quote"), unsupported, "COPY force quote available only in CSV mode"},
		{direction == From && o.has("force_quote"), unsupported, "COPY force quote only available using COPY TO"},
		{!o.csv && o.has("force_not_null"), unsupported, "COPY force not null available only in CSV mode"},
		{direction == To && o.has("force_not_null"), unsupported, "COPY force not null only available using COPY FROM"},
		{!o.csv && o.has("force_null"), unsupported, "COPY force null available only in CSV mode"},
		{direction == To && o.has("force_null"), unsupported, "COPY force null only available using COPY FROM"},
		{strings.Contains(null, delimiter), unsupported, "COPY delimiter must not appear in the NULL specification"},
		{o.csv && strings.Contains(null, quote), unsupported, "CSV quote character must not appear in the NULL specification"},
	} {
		if rule.broken {
			return pgerror.New(rule.code, "%s", rule.message)
		}
	}
	o.null, o.dialect = null, delimited.Dialect{Delimiter: delimiter[0], Escape: '\\'}
	if o.csv {
		o.dialect.Quote, o.dialect.Escape = quote[0], escape[0]
	}
	return nil
}

// forced returns, for each of the target's columns, whether one of the FORCE options names it.
func (o *Options) forced(name string, target Target) ([]bool, error) {
	option, flags := o.given[name], make([]bool, len(target.Columns))
	for n, column := range option.Columns {
		i := slices.IndexFunc(target.Columns, func(c storage.Column) bool { return c.Name == column })
		switch {
		case slices.Contains(option.Columns[:n], column):
			return nil, pgerror.New(pgerror.DuplicateColumn, `column "%s" specified more than once`, column)
		case i >= 0:
			flags[i] = true
		case slices.Contains(target.Unlisted, column):
			return nil, pgerror.New(pgerror.InvalidColumnReference, `%s column "%s" not referenced by COPY`, strings.ToUpper(name), column)
		case target.Table == "":
			return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" does not exist`, column)
		default:
			return nil, pgerror.New(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column, target.Table)
		}
	}
	for i := range flags {
		flags[i] = flags[i] || option.All
	}
	return flags, nil
}
