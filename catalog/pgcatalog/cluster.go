package pgcatalog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/types"
)

// The tables of this file describe what lies above relations.

func namespaceRows(x *Inspector) rows {
	var g grid
	for _, s := range x.schemas() {
		g.add(number(s.OID), text(s.Name), number(s.Owner), x.aclValue(x.snapshot().ACL(s)))
	}
	return g.named("oid nspname nspowner nspacl")
}

// initialRightsRows tells pg_dump which rights a new database has already.
func initialRightsRows(x *Inspector) rows {
	var g grid
	for _, s := range x.schemas() {
		if s.Builtin() || s.Name == catalog.Public {
			open := append(catalog.Schemas.InitialACL(s.Owner), catalog.Grant{Grantor: s.Owner, Privileges: catalog.Usage})
			g.add(number(s.OID), number(pgNamespace), x.aclValue(open))
		}
	}
	for _, c := range x.classes("rv") {
		if c.schema.Builtin() && !x.classACL(c).Null {
			g.add(number(c.OID), number(pgClass), x.classACL(c))
		}
	}
	return g.named("objoid classoid initprivs").with("privtype=i")
}

func databaseRows(x *Inspector) rows {
	var g grid
	for _, d := range x.snapshot().Databases() {
		g.add(number(d.OID), text(d.Name), number(d.Owner), number(d.ConnectionLimit), x.aclValue(d.ACL))
	}
	return g.named("oid datname datdba datconnlimit datacl").
		with("encoding=6 datlocprovider=c datallowconn=t dattablespace=1663 datcollate=C datctype=C")
}

func tablespaceRows(*Inspector) rows {
	return grid{{number(1663), text("pg_default")}, {number(1664), text("pg_global")}}.named("oid spcname").with("spcowner=10")
}

type role = *catalog.Role

// hiddenPassword is shown even to a superuser: no verifier reaches a view.
const hiddenPassword = "********"

func validUntil(r role) value {
	if r.ValidUntil == nil {
		return null
	}
	return number(*r.ValidUntil)
}

func roleCells() cells[role] {
	return cells[role]{
		"oid":            func(r role) value { return number(r.OID) },
		"rolname":        func(r role) value { return text(r.Name) },
		"rolsuper":       func(r role) value { return boolean(r.Superuser) },
		"rolinherit":     func(r role) value { return boolean(r.Inherit) },
		"rolcreaterole":  func(r role) value { return boolean(r.CreateRole) },
		"rolcreatedb":    func(r role) value { return boolean(r.CreateDB) },
		"rolcanlogin":    func(r role) value { return boolean(r.Login) },
		"rolreplication": func(r role) value { return boolean(r.Replication) },
		"rolbypassrls":   func(r role) value { return boolean(r.BypassRLS) },
		"rolconnlimit":   func(r role) value { return number(r.ConnectionLimit) },
		"rolvaliduntil":  validUntil,
	}
}

// roleRows has no passwords at all, since pg_dumpall would restore a stand-in as the real one.
func roleRows(x *Inspector) rows { return listing(x.snapshot().Roles(), roleCells()) }

func rolesView(x *Inspector) rows {
	config := cells[role]{"rolconfig": func(r role) value { return texts(r.Settings) }}
	return listing(x.snapshot().Roles(), roleCells().and(config)).with("rolpassword=" + hiddenPassword)
}

func userRows(x *Inspector) rows {
	var g grid
	for _, r := range filtered(x.snapshot().Roles(), func(r role) bool { return r.Login }) {
		g.add(text(r.Name), number(r.OID), boolean(r.CreateDB), boolean(r.Superuser), boolean(r.Replication),
			boolean(r.BypassRLS), validUntil(r), texts(r.Settings))
	}
	return g.named("usename usesysid usecreatedb usesuper userepl usebypassrls valuntil useconfig").with("passwd=" + hiddenPassword)
}

func groupRows(x *Inspector) rows {
	var g grid
	roles := x.snapshot().Roles()
	for _, group := range filtered(roles, func(r role) bool { return !r.Login }) {
		members := filtered(roles, func(r role) bool {
			return slices.ContainsFunc(r.MemberOf, func(m catalog.Membership) bool { return m.Role == group.OID })
		})
		g.add(text(group.Name), number(group.OID), array(types.Oid, mapped(members, func(r role) value { return number(r.OID) })))
	}
	return g.named("groname grosysid grolist")
}

func memberRows(x *Inspector) rows {
	var g grid
	for _, r := range x.snapshot().Roles() {
		for _, m := range r.MemberOf {
			g.add(number(m.Role), number(r.OID), number(m.Grantor), boolean(m.Admin))
		}
	}
	return g.named("roleid member grantor admin_option")
}

func roleSettingRows(x *Inspector) rows {
	var g grid
	for _, d := range x.snapshot().Databases() {
		g.add(number(d.OID), number(0), texts(d.Settings))
	}
	for _, r := range x.snapshot().Roles() {
		g.add(number(0), number(r.OID), texts(r.Settings))
	}
	return withLast(g).named("setdatabase setrole setconfig")
}

func sharedDescriptionRows(x *Inspector) rows {
	var g grid
	for _, d := range x.snapshot().Databases() {
		g.add(number(d.OID), number(pgDatabase), textOrNull(d.Comment))
	}
	for _, r := range x.snapshot().Roles() {
		g.add(number(r.OID), number(pgAuthID), textOrNull(r.Comment))
	}
	return withLast(g).named("objoid classoid description")
}

// withLast keeps the rows whose last value is not NULL.
func withLast(g grid) grid {
	return filtered(g, func(row []value) bool { return !row[len(row)-1].Null })
}

func settingRows(x *Inspector) rows {
	var g grid
	for _, s := range x.host.Settings() {
		kind, unit := "string", null
		if _, err := strconv.Atoi(s.Initial); err == nil {
			kind = "integer"
		} else if s.Enum {
			kind = "enum"
		} else if s.Initial == "on" || s.Initial == "off" {
			kind = "bool"
		}
		source := pick(s.Value != s.Reset, "session", pick(s.Value != s.Initial, "client", "default"))
		if strings.HasSuffix(s.Name, "_timeout") || strings.Contains(s.Name, "_duration_") {
			kind, unit = "integer", text("ms")
			s.Value, s.Initial, s.Reset = milliseconds(s.Value), milliseconds(s.Initial), milliseconds(s.Reset)
		}
		g.add(text(s.Name), text(s.Value), unit, text(s.Summary), text(s.Context), text(kind), text(source),
			text(s.Initial), text(s.Reset), text(pick(s.Context == "internal", "Preset Options", "Client Connection Defaults")))
	}
	return g.named("name setting unit short_desc context vartype source boot_val reset_val category").with("pending_restart=f")
}

// milliseconds reads a time as SHOW prints it.
func milliseconds(shown string) string {
	const day = 24 * time.Hour
	digits := strings.TrimRight(shown, "dhimns")
	unit := map[string]time.Duration{"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": day}[shown[len(digits):]]
	return strconv.FormatInt(must(strconv.ParseInt(digits, 10, 64))*unit.Milliseconds(), 10)
}

func zoneRows(*Inspector) rows {
	var g grid
	for _, name := range types.ZoneNames() {
		if zone, err := types.LoadZone(name); err == nil {
			now := time.Now().In(zone)
			abbreviation, seconds := now.Zone()
			offset := types.Duration{Micros: int64(seconds) * types.MicrosPerSecond}
			g.add(text(name), text(abbreviation), text(string(offset.Append(nil))), boolean(now.IsDST()))
		}
	}
	return g.named("name abbrev utc_offset is_dst")
}
