package fuzztest

import (
	"strings"

	"github.com/winnowdb/winnow/sql/types"
)

func bars(list string) []string { return strings.Split(list, "|") }

var (
	edgeTexts = bars(`| |a|é日😀|%|_%\|(a*)*|(|[z-a]|\1\&|g|gi|''|"|a,b,,|0|-1|1e400|%1$s%2$*1$s|%2147483647s|%1000000000s|%*s|` +
		`year|microseconds|epoch|timezone_hour|millennium|UTC|America/Sao_Paulo|<+99>-167|hex|base64|escape|UTF8|LATIN1|` +
		`YYYY-MM-DD HH24:MI:SS.US TZH|Y,YYY BC CC J Q RM rm W WW IW IDDD Day Month th SSSSS|J|CC YY|IYYY IW ID|` +
		`FM9G999D99PRth|9.9EEEE|RN|S999V999999999999|2147483647|99999999999999999999|pg_class|a.b.c.d|SELECT|int[]|numeric(1001)|` +
		strings.Repeat("9", 400) + "|" + strings.Repeat("ab ", 700))
	edgeJSON = bars(`null|true|0|-1e308|1e-400|""|"a"|[]|{}|[null]|[[],{}]|{"a":null}|{"a":{"a":[1,"\u00e9"]},"":2,"a":3}|["a",1,[2]]|` +
		strings.Repeat("[", 300) + strings.Repeat("]", 300))
	edgeMoments = bars("infinity|-infinity|4714-11-24 00:00 BC|294276-12-31 23:59:59.999999|0001-01-01|0001-12-31 BC|2000-01-01|1970-01-01|2024-02-29 12:00|2024-03-10 02:30")
	edgeOIDs    = bars("0|1|10|23|1259|2200|16384|2147483648|4294967295")
)

// edgeScalars holds the text of each type's odd values. Types that it lacks have those of oid, or only NULL.
var edgeScalars = map[types.OID][]string{
	types.OIDBool:   bars("t|f"),
	types.OIDInt2:   bars("0|1|-1|2|64|32767|-32768"),
	types.OIDInt4:   bars("0|1|-1|2|7|31|64|-64|1000|55296|200000|1000000000|2147483647|2147483646|-2147483648|-2147483647"),
	types.OIDInt8:   bars("0|1|-1|2|64|32178|2147483648|-2147483649|4611686018427387904|9223372036854775807|-9223372036854775808"),
	types.OIDFloat4: bars("0|-0|1|-1|0.5|1e-45|3.4028235e38|-3.4028235e38|2147483648|NaN|Infinity|-Infinity"),
	types.OIDFloat8: bars("0|-0|1|-1|0.5|90|5e-324|1e15|9223372036854775808|1.7976931348623157e308|-1.7976931348623157e308|NaN|Infinity|-Infinity"),
	types.OIDNumeric: bars("0|0.000|1|-1|0.5|-2.5|10|1.0000000000000000001|2147483648|9223372036854775807|-9223372036854775808|" +
		"0.9223372036854775807|170141183460469231731687303715884105727|1e-1000|1e1000|1e-16383|-9e131071|NaN|Infinity|-Infinity"),
	types.OIDText:        edgeTexts,
	types.OIDVarchar:     edgeTexts[:6],
	types.OIDBpchar:      edgeTexts[:6],
	types.OIDName:        append(bars("postgres|UTF8|LATIN1"), edgeTexts[:4]...),
	types.OIDChar:        bars(`|r|\377`),
	types.OIDBytea:       bars(`|\x00|\xff|\xc3|abc`),
	types.OIDUUID:        bars("00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff"),
	types.OIDDate:        bars("infinity|-infinity|4714-11-24 BC|5874897-12-31|294276-12-31|0001-01-01|0001-12-31 BC|2000-01-01|2024-02-29"),
	types.OIDTime:        bars("00:00|24:00|23:59:59.999999|12:00"),
	types.OIDTimeTZ:      bars("00:00+15:59:59|24:00-15:59:59|12:00+00"),
	types.OIDTimestamp:   edgeMoments,
	types.OIDTimestampTZ: edgeMoments,
	types.OIDInterval: bars("0|1 us|-1 us|1 day|-1 mon|1 mon -30 days|2147483647 mons|-2147483648 mons|2147483647 days|-2147483648 days|" +
		"2562047788:00:54.775807|-2562047788:00:54.775807|2147483647 mons 2147483647 days 2562047788:00:54.775807"),
	types.OIDJSON:  edgeJSON,
	types.OIDJSONB: edgeJSON,
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// edges returns expressions of type t with odd values.
func edges(t types.Type) []string {
	name := t.SQL()
	values := []string{"NULL::" + name}
	if elem, ok := t.Elem(); ok && !t.IsVector() {
		elems := edges(elem)
		for i, e := range elems {
			values = append(values, "ARRAY["+e+"]", "ARRAY["+e+", "+elems[(i+1)%len(elems)]+"]")
		}
		last := elems[len(elems)-1]
		return append(values, "'{}'::"+name, "'[2147483645:2147483646]={NULL,NULL}'::"+name, "'[-2147483648:-2147483648]={NULL}'::"+name,
			"ARRAY[["+last+", NULL], [NULL, "+last+"]]", "ARRAY[[[[[["+last+"]]]]]]")
	}
	if t.OID == types.OIDRecord {
		for _, fields := range bars("|NULL::int|1, 'a'::text|ROW(1.5), ARRAY[1]|'{}'::json") {
			// A bare ROW is syntax to a comparison, and has rules of its own for NULL.
			values = append(values, "coalesce(ROW("+fields+"))")
		}
		return values
	}
	texts := edgeScalars[t.OID]
	if texts == nil && t.Layout() == types.LayoutInt {
		texts = edgeOIDs
	}
	for _, text := range texts {
		values = append(values, quoted(text)+"::"+name)
	}
	return values
}
