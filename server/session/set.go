package session

import (
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/parser/lexical"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func (s *Session) runSet(stmt *pg_query.VariableSetStmt) (tag string, err error) {
	if stmt.IsLocal {
		s.warnOutsideBlock("SET LOCAL")
	}
	switch stmt.Kind {
	case pg_query.VariableSetKind_VAR_SET_VALUE:
		text, err := settingText(stmt.Name, stmt.Args)
		if err != nil {
			return "", err
		}
		return "SET", s.settings.set(stmt.Name, text, stmt.IsLocal)
	case pg_query.VariableSetKind_VAR_SET_CURRENT:
		setting, err := s.settings.show(stmt.Name)
		if err != nil {
			return "", err
		}
		return "SET", s.settings.set(stmt.Name, setting.Value, stmt.IsLocal)
	case pg_query.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", s.settings.reset(stmt.Name, stmt.IsLocal)
	case pg_query.VariableSetKind_VAR_RESET:
		return "RESET", s.settings.reset(stmt.Name, false)
	case pg_query.VariableSetKind_VAR_RESET_ALL:
		s.settings.resetAll()
		return "RESET", nil
	}
	switch stmt.Name {
	case "TRANSACTION":
		s.warnOutsideBlock("SET TRANSACTION")
		return "SET", s.setModes("", stmt.Args, true)
	case "SESSION CHARACTERISTICS":
		return "SET", s.setModes("default_", stmt.Args, stmt.IsLocal)
	}
	return "", pgerror.Unsupported("SET %s", stmt.Name)
}

func (s *Session) warnOutsideBlock(statement string) {
	if !s.tx.inBlock() {
		e := errOutsideBlock(statement)
		s.warn(e.Code, "%s", e.Message)
	}
}

// setModes applies a list of transaction modes, each of which the grammar names as its setting is named.
func (s *Session) setModes(prefix string, modes []*pg_query.Node, local bool) error {
	for _, node := range modes {
		mode := node.GetDefElem()
		if err := s.settings.set(prefix+mode.Defname, constantText(mode.Arg), local); err != nil {
			return err
		}
	}
	return nil
}

// settingText joins the values of a SET into the setting's text.
func settingText(name string, args []*pg_query.Node) (string, error) {
	key := strings.ToLower(name)
	isList := key == "search_path" || key == "datestyle" || key == "winnow.disabled_rules" || key == "winnow.enabled_rules"
	if len(args) > 1 && !isList {
		return "", pgerror.New(pgerror.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		switch {
		case arg.GetTypeCast() != nil:
			texts[i] = intervalText(arg.GetTypeCast())
		case arg.GetAConst() == nil:
			return "", pgerror.New(pgerror.SyntaxError, "SET takes only constants")
		case key == "search_path":
			texts[i] = lexical.QuoteIdent(constantText(arg))
		default:
			texts[i] = constantText(arg)
		}
	}
	return strings.Join(texts, ", "), nil
}

// intervalText returns the value of SET TIME ZONE INTERVAL, whose fields can only make a bare number mean hours.
func intervalText(cast *pg_query.TypeCast) string {
	text := constantText(cast.Arg)
	if _, err := strconv.Atoi(text); err == nil && len(cast.TypeName.Typmods) == 1 {
		return text
	}
	return "INTERVAL '" + text + "'"
}

// constantText returns a word, a string or a number of a SET or a list of options.
func constantText(node *pg_query.Node) string {
	integer, float, text := node.GetInteger(), node.GetFloat(), node.GetString_()
	if c := node.GetAConst(); c != nil {
		integer, float, text = c.GetIval(), c.GetFval(), c.GetSval()
	}
	if integer != nil {
		return strconv.Itoa(int(integer.Ival))
	}
	return float.GetFval() + text.GetSval()
}

func (s *Session) analyzeShow(stmt *pg_query.VariableShowStmt) (*command, error) {
	if stmt.Name == "all" {
		return &command{Description: describeAs(types.Text, "name", "setting", "description"), start: s.showAll}, nil
	}
	setting, err := s.settings.show(stmt.Name)
	if err != nil {
		return nil, err
	}
	start := func(*env, []types.Value) (outcome, error) {
		setting, err := s.settings.show(stmt.Name)
		return outcome{rows: textRows([]string{setting.Value}), tag: "SHOW"}, err
	}
	return &command{Description: describeAs(types.Text, setting.Name), start: start}, nil
}

func (s *Session) showAll(*env, []types.Value) (outcome, error) {
	now := s.settings.now()
	var names, texts, summaries []string
	for _, def := range definitionList {
		names = append(names, def.name)
		texts = append(texts, now.get(strings.ToLower(def.name)))
		summaries = append(summaries, def.summary)
	}
	return outcome{rows: textRows(names, texts, summaries), tag: "SHOW"}, nil
}
