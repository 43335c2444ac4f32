package pgwire_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

type (
	messages = []pgproto3.FrontendMessage
	parse    = pgproto3.Parse
	bind     = pgproto3.Bind
	describe = pgproto3.Describe
	execute  = pgproto3.Execute
	query    = pgproto3.Query
	syncMsg  = pgproto3.Sync
)

func TestSimpleQuery(t *testing.T) {
	f := start(t, nil)
	for sql, want := range map[string]string{
		"":                                       "EmptyQueryResponse; ready I",
		"; -- ping":                              "EmptyQueryResponse; ready I",
		"SELECT 1 AS a, '' AS b, NULL::int AS c": "columns a:23 b:25 c:23; row '1' '' NULL; SELECT 1; ready I",
		"SELECT":                                 "columns; row; SELECT 1; ready I",
		"SELECT n FROM numbers WHERE n < 0":      "columns n:23; SELECT 0; ready I",
		"BEGIN; BEGIN":                           "BEGIN; WARNING 25001; BEGIN; ready T",
		"COMMIT":                                 "WARNING 25P01; COMMIT; ready I",
		"BEGIN; SELECT x; COMMIT":                "BEGIN; ERROR 42703 at 15; ready E",
		"BEGIN; SELEC":                           "ERROR 42601 at 8; ready I",
		"SELECT 1 AS a; SELECT n, m FROM numbers": "columns a:23; row '1'; SELECT 1; ERROR 42703 at 26; ready I",
		"SELECT '日本語', x":                         "ERROR 42703 at 15; ready I",
		"SELECT '\xff'":                           "ERROR 22021; ready I",
		"SET TimeZone = 'Europe/Paris'":           "SET; TimeZone=Europe/Paris; ready I",
		"SET TimeZone = 'Europe/Paris'; SHOW x":   "SET; ERROR 42704; ready I",
		"SET client_min_messages = error; COMMIT": "SET; COMMIT; ready I",
		"LISTEN x": "ERROR 0A000; ready I",
		"BEGIN; DECLARE c BINARY CURSOR FOR SELECT n FROM numbers ORDER BY n; MOVE 4998 c; MOVE 0 c; FETCH c; MOVE ALL c; CLOSE ALL": "BEGIN; DECLARE CURSOR; MOVE 4998; MOVE 1; " +
			`columns n:23b; row '\x00\x00\x13\x87'; FETCH 1; MOVE 1; CLOSE CURSOR ALL; ready T`,
		"SELECT length('" + strings.Repeat("x", 100_000) + "')": "columns length:23; row '100000'; SELECT 1; ready I",
	} {
		p := f.login()
		p.query(sql).expect(want)
	}
}

func TestExtendedQuery(t *testing.T) {
	f := start(t, nil)
	const counting = "SELECT n FROM numbers WHERE n <= 3 ORDER BY n"
	for _, c := range []struct {
		name string
		send messages
		want string
	}{
		{"types are inferred", messages{
			&parse{Query: "SELECT n + $1 AS a, $2 AS b FROM numbers LIMIT $3", ParameterOIDs: []uint32{20, 0}}, &describe{ObjectType: 'S'}, &pgproto3.Flush{},
		}, "ParseComplete; params [20 25 20]; columns a:20 b:25"},
		{"formats are by value", messages{
			&parse{Query: "SELECT $1::int2 AS a, $2::int2 AS b, $3::text AS c, $4::text AS d"},
			&bind{Parameters: [][]byte{{0, 7}, []byte("8"), {}, nil}, ParameterFormatCodes: []int16{1, 0, 0, 1}, ResultFormatCodes: []int16{0, 1, 1, 0}},
			&describe{ObjectType: 'P'}, &execute{}, &syncMsg{},
		}, `ParseComplete; BindComplete; columns a:21 b:21b c:25b d:25; row '7' '\x00\b' '' NULL; SELECT 1; ready I`},
		{"an empty statement", messages{&parse{}, &describe{ObjectType: 'S'}, &bind{}, &describe{ObjectType: 'P'}, &execute{}, &syncMsg{}},
			"ParseComplete; params []; NoData; BindComplete; NoData; EmptyQueryResponse; ready I"},
		{"row limits", messages{&parse{Query: counting}, &bind{}, &execute{MaxRows: 2}, &execute{MaxRows: 1}, &execute{MaxRows: 1}, &execute{}, &syncMsg{}},
			"ParseComplete; BindComplete; row '1'; row '2'; PortalSuspended; row '3'; PortalSuspended; SELECT 0; SELECT 0; ready I"},
		{"Sync ends a portal outside a block", messages{
			&parse{Query: counting}, &bind{DestinationPortal: "p"}, &syncMsg{}, &execute{Portal: "p"}, &syncMsg{},
		}, "ParseComplete; BindComplete; ready I; ERROR 34000; ready I"},
		{"portals interleave in a block, and are cursors", messages{
			&query{String: "BEGIN"}, &parse{Name: "s", Query: counting},
			&bind{PreparedStatement: "s", DestinationPortal: "p"}, &bind{PreparedStatement: "s", DestinationPortal: "q"},
			&execute{Portal: "p", MaxRows: 1}, &syncMsg{}, &execute{Portal: "q", MaxRows: 1}, &query{String: "FETCH p"}, &execute{Portal: "p"},
			&bind{PreparedStatement: "s", DestinationPortal: "q"}, &syncMsg{},
		}, "BEGIN; ready T; ParseComplete; BindComplete; BindComplete; row '1'; PortalSuspended; ready T; row '1'; PortalSuspended; " +
			"columns n:23; row '2'; FETCH 1; ready T; row '3'; SELECT 1; ERROR 42P03; ready E"},
		{"an error skips to Sync and undoes the pipeline", messages{
			&parse{Query: "SET application_name = 'x'"}, &bind{}, &execute{}, &parse{Query: "SELECT é"}, &bind{}, &query{String: "SELECT 1"}, &syncMsg{},
			&parse{Query: "SHOW application_name"}, &bind{}, &execute{}, &syncMsg{},
		}, "ParseComplete; BindComplete; SET; ERROR 42703 at 8; ready I; ParseComplete; BindComplete; row ''; SHOW; ready I"},
		{"a failed block takes only a rollback", messages{
			&parse{Name: "s", Query: counting}, &query{String: "BEGIN; SHOW x"}, &bind{PreparedStatement: "s"}, &syncMsg{},
			&parse{Query: "COMMIT"}, &bind{}, &execute{}, &syncMsg{},
		}, "ParseComplete; BEGIN; ERROR 42704; ready E; ERROR 25P02; ready E; ParseComplete; BindComplete; ROLLBACK; ready I"},
		{"SQL shares the names of statements", messages{
			&parse{Name: "s", Query: "SELECT $1::int AS a"}, &query{String: "EXECUTE s (4); DEALLOCATE s"}, &bind{PreparedStatement: "s"}, &syncMsg{},
		}, "ParseComplete; columns a:23; row '4'; SELECT 1; DEALLOCATE; ready I; ERROR 26000; ready I"},
		{"a statement cannot execute itself", messages{
			&parse{Name: "a", Query: "SELECT"}, &parse{Name: "b", Query: "EXECUTE a"}, &query{String: "EXECUTE b"},
		}, "ParseComplete; ParseComplete; ERROR 0A000; ready I"},
		{"a cursor takes parameters", messages{
			&query{String: "BEGIN"}, &parse{Query: "DECLARE c CURSOR FOR SELECT $1::int AS a"}, &bind{Parameters: [][]byte{[]byte("5")}}, &execute{},
			&describe{ObjectType: 'P', Name: "c"}, &parse{Query: "FETCH ALL c"}, &bind{}, &execute{}, &syncMsg{},
		}, "BEGIN; ready T; ParseComplete; BindComplete; DECLARE CURSOR; columns a:23; ParseComplete; BindComplete; row '5'; FETCH 1; ready T"},
		{"Close frees a name, and takes an unknown one", messages{
			&parse{Name: "s"}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Close{ObjectType: 'P', Name: "s"}, &parse{Name: "s"}, &parse{Name: "s"}, &syncMsg{},
		}, "ParseComplete; CloseComplete; CloseComplete; ParseComplete; ERROR 42P05; ready I"},
		{"a command runs once", messages{&parse{Query: "RESET ALL"}, &bind{}, &execute{}, &execute{}, &syncMsg{}},
			"ParseComplete; BindComplete; RESET; ERROR 55000; ready I"},
		{"two statements", messages{&parse{Query: "SELECT; SELECT"}, &syncMsg{}}, "ERROR 42601; ready I"},
		{"an unknown type", messages{&parse{Query: "SELECT $1", ParameterOIDs: []uint32{1}}, &syncMsg{}}, "ERROR 42704; ready I"},
		{"stray copy data", messages{&pgproto3.CopyData{}, &pgproto3.CopyDone{}, &syncMsg{}}, "ready I"},
		{"a function call", messages{&pgproto3.FunctionCall{}}, "ERROR 0A000; ready I"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := f.login()
			p.t = t
			p.send(c.send...).expect(c.want)
		})
	}
}

func TestBadBindFailsOnlyItself(t *testing.T) {
	p := start(t, nil).login()
	p.send(&parse{Name: "s", Query: "SELECT $1::int"}, &syncMsg{}).expect("ParseComplete; ready I")
	one := [][]byte{[]byte("1")}
	for _, c := range []struct {
		msg  bind
		code string
	}{
		{bind{}, "08P01"},
		{bind{Parameters: one, ParameterFormatCodes: []int16{0, 0}}, "08P01"},
		{bind{Parameters: one, ResultFormatCodes: []int16{0, 0}}, "08P01"},
		{bind{Parameters: one, ResultFormatCodes: []int16{2}}, "22023"},
		{bind{Parameters: [][]byte{[]byte("one")}}, "22P02"},
		{bind{Parameters: [][]byte{{'1', 0}}}, "22021"},
		{bind{Parameters: [][]byte{{0, 0, 0, 0, 1}}, ParameterFormatCodes: []int16{1}}, "22P03"},
	} {
		c.msg.PreparedStatement = "s"
		p.send(&c.msg, &execute{}, &syncMsg{}).expect("ERROR " + c.code + "; ready I")
	}
}

func TestMalformedMessages(t *testing.T) {
	f := start(t, nil)
	const sync = "S\x00\x00\x00\x04"
	for data, want := range map[string]string{
		"?\x00\x00\x00\x04":                        "FATAL 08P01; closed",
		"Q\x00\x00\x00\x03":                        "FATAL 08P01; closed",
		"Q\xff\xff\xff\xff":                        "FATAL 08P01; closed",
		"Q\x7f\xff\xff\xff":                        "FATAL 08P01; closed",
		"E\x00\x01\x00\x00":                        "FATAL 08P01; closed",
		"Q\x00\x00\x00\x04":                        "ERROR 08P01; ready I",
		"Q\x00\x00\x00\x05x":                       "ERROR 08P01; ready I",
		"P\x00\x00\x00\x08\x00\x00\x00\x09" + sync: "ERROR 08P01; ready I",
		"B\x00\x00\x00\x08\x00\x00\xff\xff" + sync: "ERROR 08P01; ready I",
		"D\x00\x00\x00\x06X\x00" + sync:            "ERROR 08P01; ready I",
		"C\x00\x00\x00\x06X\x00" + sync:            "ERROR 08P01; ready I",
		"X\x00\x00\x00\x04":                        "closed",
		"B\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe" + sync: "ERROR 08P01; ready I",
	} {
		p := f.login()
		p.write([]byte(data))
		if got := p.receive(); got != want {
			t.Errorf("%q: expected %s, got %s", data, want, got)
		}
	}
}
