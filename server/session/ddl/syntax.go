package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

type message = proto.Message

func clone[M message](m M) M { return proto.Clone(m).(M) }

func upper(noun string) string { return strings.ToUpper(noun) }

// walk visits every node within m, parents first, and enters those for which visit says so.
func walk(m message, visit func(*pg.Node) bool) {
	if node, ok := m.(*pg.Node); ok && !visit(node) {
		return
	}
	parser.EachChild(m.ProtoReflect(), func(child protoreflect.Message) { walk(child.Interface(), visit) })
}

// find returns some part of a tree that get picks out, or nil.
func find[T any](m message, get func(*pg.Node) *T) (found *T) {
	walk(m, func(n *pg.Node) bool {
		if found == nil {
			found = get(n)
		}
		return found == nil
	})
	return found
}

func names(nodes []*pg.Node) []string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		parts[i] = n.GetString_().GetSval()
	}
	return parts
}

// rangeVar reads [[database.]schema.]name.
func rangeVar(parts []string) (*pg.RangeVar, error) {
	if len(parts) > 3 {
		return nil, pgerror.New(pgerror.SyntaxError, "improper relation name (too many dotted names): %s", strings.Join(parts, "."))
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return &pg.RangeVar{Catalogname: parts[0], Schemaname: parts[1], Relname: parts[2], Location: -1}, nil
}

// optionText returns the value of an option, which is true if it has none.
func optionText(option *pg.DefElem) string {
	switch arg := option.Arg.GetNode().(type) {
	case *pg.Node_Integer:
		return strconv.Itoa(int(arg.Integer.Ival))
	case *pg.Node_Float:
		return arg.Float.Fval
	case *pg.Node_String_:
		return arg.String_.Sval
	case *pg.Node_Boolean:
		return strconv.FormatBool(arg.Boolean.Boolval)
	case *pg.Node_TypeName:
		return strings.Join(names(arg.TypeName.Names), ".")
	}
	return "true"
}

func optionInt(option *pg.DefElem) (int64, error) {
	v, err := types.Parse(types.Int8, optionText(option), nil)
	return v.Word, err
}

func optionBool(option *pg.DefElem) (bool, error) {
	v, err := types.Parse(types.Bool, optionText(option), nil)
	if err != nil {
		return false, pgerror.New(pgerror.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return v.Word != 0, nil
}

// distinctOptions returns a list of options by name.
func distinctOptions(nodes []*pg.Node) (map[string]*pg.DefElem, error) {
	options := map[string]*pg.DefElem{}
	for _, node := range nodes {
		option := node.GetDefElem()
		if options[option.Defname] != nil {
			return nil, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		options[option.Defname] = option
	}
	return options, nil
}

// hints are the options of WITH that tune PostgreSQL's storage and change no answer. They are kept and reported.
var hints = []string{
	"fillfactor", "deduplicate_items", "parallel_workers", "toast_tuple_target", "user_catalog_table",
	"vacuum_index_cleanup", "vacuum_truncate", "log_autovacuum_min_duration",
}

// storageOptions returns list with the given options set.
func storageOptions(list []string, nodes []*pg.Node) ([]string, error) {
	for _, node := range nodes {
		option := node.GetDefElem()
		name, value := option.Defname, optionText(option)
		switch n, err := strconv.Atoi(value); {
		case name == "oids":
			if on, err := optionBool(option); on || err != nil {
				return nil, pgerror.New(pgerror.FeatureNotSupported, "tables declared WITH OIDS are not supported")
			}
			continue
		case !slices.Contains(hints, name) && !strings.HasPrefix(name, "autovacuum_"):
			return nil, pgerror.New(pgerror.InvalidParameterValue, `unrecognized parameter "%s"`, name)
		case name == "fillfactor" && err != nil:
			return nil, pgerror.New(pgerror.InvalidParameterValue, `invalid value for integer option "%s": %s`, name, value)
		case name == "fillfactor" && (n < 10 || n > 100):
			return nil, pgerror.New(pgerror.InvalidParameterValue, `value %s out of bounds for option "%s"`, value, name).
				WithDetail(`Valid values are between "10" and "100".`)
		}
		if option.Defnamespace == "" {
			list = append(withoutOption(list, name), name+"="+value)
		}
	}
	return list, nil
}

func withoutOption(list []string, name string) []string {
	return slices.DeleteFunc(list, func(item string) bool { return strings.HasPrefix(item, name+"=") })
}

// checkPlacement accepts the one tablespace and the one table access method.
func checkPlacement(tablespace, method string) error {
	switch {
	case tablespace != "" && tablespace != "pg_default":
		return pgerror.New(pgerror.UndefinedObject, `tablespace "%s" does not exist`, tablespace)
	case method != "" && method != "heap":
		return pgerror.New(pgerror.UndefinedObject, `access method "%s" does not exist`, method)
	}
	return nil
}
