package main

import (
	_ "embed"
	"regexp"
	"strings"
)

//go:embed grammar.txt
var grammarText string

// form is a way to write an expression. grammar.txt explains the notation.
type form struct {
	text           string
	canFail, picks bool
}

var (
	forms, words = parseGrammar(grammarText)
	wordList     = regexp.MustCompile(`^(\w+): (.*)$`)
	placeholder  = regexp.MustCompile(`\$(\w+)`)
)

func parseGrammar(text string) (forms map[string][]form, words map[string][]string) {
	forms, words = map[string][]form{}, map[string][]string{}
	section := ""
	for line := range strings.SplitSeq(text, "\n") {
		switch list := wordList.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "== "):
			section = line[3:]
		case list != nil:
			words[list[1]] = strings.Split(list[2], " | ")
		default:
			var f form
			line, f.canFail = strings.CutPrefix(line, "!")
			// With a space after it, ~ is the operator.
			if f.picks = line[0] == '~' && line[1] != ' '; f.picks {
				line = line[1:]
			}
			f.text = line
			forms[section] = append(forms[section], f)
		}
	}
	return forms, words
}
