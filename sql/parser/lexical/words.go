package lexical

import "strings"

// Restricted reports whether word, in lower case, is a keyword of PostgreSQL 15
// that cannot stand for every kind of name.
func Restricted(word string) bool { return words[word].restricted }

const restrictedWords = `
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean
	both case cast char character check coalesce collate collation column concurrently constraint
	create cross current_catalog current_date current_role current_schema current_time
	current_timestamp current_user dec decimal default deferrable desc distinct do else end except
	exists extract false fetch float for foreign freeze from full grant greatest group grouping having
	ilike in initially inner inout int integer intersect interval into is isnull join lateral leading
	least left like limit localtime localtimestamp national natural nchar none normalize not notnull
	null nullif numeric offset on only or order out outer overlaps overlay placing position precision
	primary real references returning right row select session_user setof similar smallint some
	substring symmetric table tablesample then time timestamp to trailing treat trim true union unique
	user using values varchar variadic verbose when where window with xmlattributes xmlconcat
	xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`

// admittedKeywords are the keywords of the first route, which never takes one for a name.
const admittedKeywords = `
	select distinct all as from where group by having order asc desc limit offset with recursive
	union intersect except values insert into update set delete returning default
	join inner left right full outer cross natural on using
	and or not is null true false in between like ilike exists case when then else end
	coalesce nullif extract substring for cast
	smallint int integer bigint real precision numeric decimal boolean varchar timestamp interval`

// doubtfulNames are names in PostgreSQL 15 that the first route leaves alone: keywords
// of the second route's newer grammar, then words that may begin syntax of their own.
const doubtfulNames = `
	json json_array json_arrayagg json_exists json_object json_objectagg json_query json_scalar
	json_serialize json_table json_value merge_action system_user
	at conflict cube escape filter nulls operator over rollup within without`

// A word is what the pass knows about a keyword. The zero word stands for any other name.
type word struct {
	text       string
	kind       Kind
	role       role
	restricted bool
}

var words = indexWords()

func indexWords() map[string]word {
	index := map[string]word{}
	mark := func(list string, set func(*word)) {
		for text := range strings.FieldsSeq(list) {
			w := index[text]
			w.text = text
			set(&w)
			index[text] = w
		}
	}
	mark(restrictedWords, func(w *word) { w.kind, w.restricted = other, true })
	mark(doubtfulNames, func(w *word) { w.kind = other })
	mark(admittedKeywords, func(w *word) { w.kind = Keyword })
	for role, list := range wordRoles {
		mark(list, func(w *word) { w.role = role })
	}
	return index
}
