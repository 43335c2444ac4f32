package pgcatalog

import (
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// proc is a function or an operator of the registry, with the OID that it has in this build.
type proc struct {
	*function.Func
	oid    catalog.OID
	schema catalog.OID
	name   string
}

// procTable holds functions or operators, whose OIDs follow one another.
type procTable struct {
	list  []*proc
	first catalog.OID
	named map[string][]*proc
}

// pg_dump takes what is numbered below 16384 to be built in.
const firstProcOID, firstOperatorOID, firstCastOID = 4200, 8000, 11000

func (t *procTable) add(f *function.Func) {
	name, standard := strings.CutPrefix(f.Name, catalog.InformationSchema+".")
	p := &proc{f, t.first + catalog.OID(len(t.list)), pick(standard, catalog.InformationSchemaOID, catalog.SystemOID), name}
	t.list, t.named[f.Name] = append(t.list, p), append(t.named[f.Name], p)
}

func (t *procTable) find(oid catalog.OID) *proc {
	if oid-t.first >= catalog.OID(len(t.list)) {
		return nil
	}
	return t.list[oid-t.first]
}

// procs has the registry's functions, and those that pg_type names. The latter cannot be called.
var procs = sync.OnceValue(func() *procTable {
	t := &procTable{first: firstProcOID, named: map[string][]*proc{}}
	for _, f := range function.All() {
		if f.Kind != function.Operator && !function.StandsForSyntax(f.Name) {
			t.add(f)
		}
	}
	for _, d := range builtinTypes() {
		self := pick(isArray(d.Type), types.Of(2277), d.Type)
		signatures := [][2]types.Type{{cstringType, self}, {self, cstringType}, {internalType, self}, {self, types.Bytea}}
		for i, job := range typeRoutines {
			if name := d.routine(job); t.named[name] == nil {
				t.add(&function.Func{Name: name, Args: signatures[i][:1], Result: signatures[i][1], Strict: true})
			}
		}
	}
	return t
})

var operators = sync.OnceValue(func() *procTable {
	t := &procTable{first: firstOperatorOID, named: map[string][]*proc{}}
	for _, f := range function.All() {
		if f.Kind == function.Operator {
			t.add(f)
		}
	}
	for _, name := range []string{"=", "<>", "<", "<=", ">", ">="} {
		for _, f := range function.Comparisons() {
			t.add(&function.Func{Name: name, Args: f.Args, Result: f.Result})
		}
	}
	return t
})

func typeOIDs(list []types.Type) []types.OID {
	return mapped(list, func(t types.Type) types.OID { return t.OID })
}

// withResults returns a list for the arguments and then the named results, or NULL if there are none of those.
func (p *proc) withResults(elem types.Type, in func(types.Type) value, out func(function.Column) value) value {
	return pick(len(p.Columns) == 0, null, array(elem, slices.Concat(mapped(p.Args, in), mapped(p.Columns, out))))
}

func procRows(*Inspector) rows {
	return listing(procs().list, cells[*proc]{
		"oid":          func(p *proc) value { return number(p.oid) },
		"proname":      func(p *proc) value { return text(p.name) },
		"prosrc":       func(p *proc) value { return text(p.name) },
		"pronamespace": func(p *proc) value { return number(p.schema) },
		"prorows":      func(p *proc) value { return types.FloatValue(pick(p.Kind == function.SetReturning, 1000.0, 0)) },
		"provariadic": func(p *proc) value {
			if !p.Variadic {
				return number(0)
			}
			return number(p.Args[len(p.Args)-1].OID)
		},
		"prokind": func(p *proc) value {
			return text(pick(p.Kind == function.Aggregate, "a", pick(p.Kind == function.Window, "w", "f")))
		},
		"proisstrict": func(p *proc) value { return boolean(p.Strict && p.Kind != function.Aggregate) },
		"proretset":   func(p *proc) value { return boolean(p.Kind == function.SetReturning) },
		"provolatile": func(p *proc) value { return text("isv"[p.Volatility:][:1]) },
		"pronargs":    func(p *proc) value { return number(len(p.Args)) },
		"prorettype":  func(p *proc) value { return number(p.Result.OID) },
		"proargtypes": func(p *proc) value { return vectorOf(typeOIDs(p.Args)) },
		"proallargtypes": func(p *proc) value {
			return p.withResults(types.Oid, func(t types.Type) value { return number(t.OID) }, func(c function.Column) value { return number(c.Type.OID) })
		},
		"proargmodes": func(p *proc) value {
			return p.withResults(types.Char, func(types.Type) value { return text("i") }, func(function.Column) value { return text("o") })
		},
		"proargnames": func(p *proc) value {
			return p.withResults(types.Text, func(types.Type) value { return text("") }, func(c function.Column) value { return text(c.Name) })
		},
	}).with("proowner=10 prolang=12 procost=1 proparallel=s")
}

func aggregateRows(*Inspector) rows {
	var g grid
	for _, p := range procs().list {
		if p.Kind == function.Aggregate {
			g.add(number(p.oid), text(pick(p.OrderedSet, "o", "n")), number(p.Direct), number(internalType.OID))
		}
	}
	return g.named("aggfnoid aggkind aggnumdirectargs aggtranstype").with("aggfinalmodify=r aggmfinalmodify=r")
}

func operatorRows(*Inspector) rows {
	return listing(operators().list, cells[*proc]{
		"oid":         func(p *proc) value { return number(p.oid) },
		"oprname":     func(p *proc) value { return text(p.name) },
		"oprkind":     func(p *proc) value { return text(pick(len(p.Args) == 1, "l", "b")) },
		"oprcanmerge": func(p *proc) value { return boolean(p.name == "=") },
		"oprcanhash":  func(p *proc) value { return boolean(p.name == "=") },
		"oprleft":     func(p *proc) value { return number(pick(len(p.Args) == 1, 0, p.Args[0].OID)) },
		"oprright":    func(p *proc) value { return number(p.Args[len(p.Args)-1].OID) },
		"oprresult":   func(p *proc) value { return number(p.Result.OID) },
	}).with("oprnamespace=11 oprowner=10")
}

func castRows(*Inspector) rows {
	var g grid
	for i, c := range function.Casts() {
		g.add(number(firstCastOID+i), number(c.Args[0].OID), number(c.Result.OID), text("iae"[c.Context:][:1]), text(pick(c.Relabel, "b", "f")))
	}
	return g.named("oid castsource casttarget castcontext castmethod")
}

func languageRows(*Inspector) rows {
	return grid{{number(12), text("internal")}}.named("oid lanname").with("lanowner=10")
}

func (x *Inspector) typeNames(list []types.Type) []string {
	return mapped(list, func(t types.Type) string {
		name, _ := x.typeName(catalog.OID(t.OID))
		return name
	})
}

// arguments returns a function's arguments as CREATE FUNCTION would have them.
func (x *Inspector) arguments(p *proc) string {
	list := x.typeNames(p.Args)
	if last := len(list) - 1; p.Variadic {
		list[last] = "VARIADIC " + list[last]
	}
	if p.OrderedSet {
		return strings.TrimSpace(strings.Join(list[:p.Direct], ", ") + " ORDER BY " + strings.Join(list[p.Direct:], ", "))
	}
	for _, c := range p.Columns {
		list = append(list, "OUT "+c.Name+" "+c.Type.String())
	}
	return strings.Join(list, ", ")
}

func (x *Inspector) result(p *proc) string {
	return pick(p.Kind == function.SetReturning, "SETOF ", "") + x.typeNames([]types.Type{p.Result})[0]
}
