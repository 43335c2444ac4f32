package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// rightNames is in the order of the bits of catalog.Privileges.
var rightNames = strings.Fields("INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER EXECUTE USAGE CREATE TEMPORARY CONNECT")

const columnRights = catalog.Insert | catalog.Select | catalog.Update | catalog.References

// eachRight calls visit for each privilege that an item of an ACL gives.
func eachRight(g catalog.Grant, visit func(name string, grantable bool)) {
	for bit, name := range rightNames {
		if g.Privileges>>bit&1 != 0 {
			visit(name, g.Grantable>>bit&1 != 0)
		}
	}
}

func (x *Inspector) roleName(oid catalog.OID) string {
	if r := x.snapshot().Role(oid); r != nil {
		return r.Name
	}
	return fmt.Sprintf("unknown (OID=%d)", oid)
}

func (x *Inspector) aclItem(g catalog.Grant) value {
	item := types.Access{Grantor: x.roleName(g.Grantor), Rights: uint32(g.Privileges), Grantable: uint32(g.Grantable)}
	if g.Grantee != 0 {
		item.Grantee = x.roleName(g.Grantee)
	}
	return text(item.String())
}

func (x *Inspector) aclValue(acl []catalog.Grant) value {
	return pick(acl == nil, null, array(types.ACLItem, mapped(acl, x.aclItem)))
}

func (x *Inspector) classACL(c *class) value {
	return pick(c.index == nil, x.aclValue(x.snapshot().ACL(c.table)), null)
}

func defaultRightsRows(x *Inspector) rows {
	var g grid
	for _, d := range x.database().DefaultACLs {
		g.add(number(d.OID), number(d.Role), number(d.Schema), text(d.Class), array(types.ACLItem, mapped(d.ACL, x.aclItem)))
	}
	return g.named("oid defaclrole defaclnamespace defaclobjtype defaclacl")
}

func init() {
	acl := arrayType(types.ACLItem)
	define("acldefault", takes(types.Char, types.Oid), acl, defaultACL)
	defineSet("aclexplode", takes(acl), "grantor:oid grantee:oid privilege_type:text is_grantable:bool", explodeACL)

	onClass := func(x *Inspector, name value, byName bool) catalog.Object {
		c := x.class(oidOf(name))
		if byName {
			c = x.findClass(name.Bytes)
		}
		if c == nil {
			return nil
		}
		return c.table
	}
	defineTest("has_table_privilege", catalog.Tables.All(), onClass)
	defineTest("has_sequence_privilege", catalog.Sequences.All(), func(x *Inspector, name value, byName bool) catalog.Object {
		object := onClass(x, name, byName)
		if object != nil && catalog.ClassOf(object) != catalog.Sequences {
			fail(pgerror.WrongObjectType, `"%s" is not a sequence`, object.Head().Name)
		}
		return object
	})
	// Privileges are granted on whole tables only.
	defineTest("has_any_column_privilege", columnRights, onClass)
	defineTest("has_schema_privilege", catalog.Schemas.All(), finder((*Inspector).findSchema))
	defineTest("has_database_privilege", catalog.Databases.All(), finder((*Inspector).findDatabase))
	for _, table := range takes(types.Text, types.Oid) {
		for _, column := range takes(types.Text, types.Int2) {
			defineForRoles("has_column_privilege", takes(table, column, types.Text), func(x *Inspector, rights catalog.Rights, args []value) value {
				object := onClass(x, args[0], table == types.Text)
				if object == nil || !x.hasColumn(x.class(object.Head().OID), args[1], column == types.Text) {
					return null
				}
				held, grantable := rights.Held(object)
				return holds(held, grantable, columnRights, args[2].Bytes)
			})
		}
	}
	defineRoleTests()
	defineOpenTests()
}

// hasColumn takes a name, which must exist, or a number.
func (x *Inspector) hasColumn(c *class, column value, byName bool) bool {
	found := slices.ContainsFunc(x.columnsOf(c), func(a *catalog.Column) bool {
		return pick(byName, a.Name == column.Bytes, int64(a.ID) == column.Word)
	})
	if !found && byName {
		fail(pgerror.UndefinedColumn, `column "%s" of relation "%s" does not exist`, column.Bytes, c.Name)
	}
	return found
}

// objectFinder fails for an unknown name, and gives nil for an unknown OID.
type objectFinder func(x *Inspector, name value, byName bool) catalog.Object

func finder[T catalog.Object](named func(*Inspector, string) T) objectFinder {
	return func(x *Inspector, name value, byName bool) catalog.Object {
		if byName {
			return named(x, name.Bytes)
		}
		if object, ok := x.object(oidOf(name)).(T); ok {
			return object
		}
		return nil
	}
}

// defineForRoles defines a test for the current user, and for a role given first by name or by OID.
func defineForRoles(name string, args []types.Type, test func(*Inspector, catalog.Rights, []value) value) {
	define(name, args, types.Bool, func(x *Inspector, args []value) value { return test(x, x.statement().Rights(), args) })
	for _, who := range takes(types.Name, types.Oid) {
		define(name, slices.Concat(takes(who), args), types.Bool, func(x *Inspector, args []value) value {
			oid := oidOf(args[0])
			if who == types.Name && args[0].Bytes != "public" {
				oid = x.findRole(args[0].Bytes).OID
			}
			return test(x, x.snapshot().Rights(oid), args[1:])
		})
	}
}

func defineTest(name string, allowed catalog.Privileges, find objectFinder) {
	for _, t := range takes(types.Text, types.Oid) {
		defineForRoles(name, takes(t, types.Text), func(x *Inspector, rights catalog.Rights, args []value) value {
			object := find(x, args[0], t == types.Text)
			if object == nil {
				return null
			}
			held, grantable := rights.Held(object)
			return holds(held, grantable, allowed, args[1].Bytes)
		})
	}
}

const grantOption = " WITH GRANT OPTION"

func unknownRight(word string) {
	fail(pgerror.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(word))
}

// holds reports whether any privilege of a written list is held.
func holds(held, grantable, allowed catalog.Privileges, list string) value {
	found := false
	for word := range strings.SplitSeq(list, ",") {
		name, passOn := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(word)), grantOption)
		bit := slices.Index(rightNames, pick(name == "TEMP", "TEMPORARY", name))
		if bit < 0 || allowed>>bit&1 == 0 {
			unknownRight(word)
		}
		found = found || pick(passOn, grantable, held)>>bit&1 != 0
	}
	return boolean(found)
}

func defineRoleTests() {
	for _, t := range takes(types.Name, types.Oid) {
		defineForRoles("pg_has_role", takes(t, types.Text), func(x *Inspector, rights catalog.Rights, args []value) value {
			group, found := oidOf(args[0]), false
			if t == types.Name {
				group = x.findRole(args[0].Bytes).OID
			}
			for word := range strings.SplitSeq(args[1].Bytes, ",") {
				asked := strings.Replace(strings.ToUpper(strings.TrimSpace(word)), " WITH ADMIN OPTION", grantOption, 1)
				name, admin := strings.CutSuffix(asked, grantOption)
				if name != "USAGE" && name != "MEMBER" {
					unknownRight(word)
				}
				found = found || pick(admin, rights.AdminOf, pick(name == "USAGE", rights.Inherits, rights.MemberOf))(group)
			}
			return boolean(found)
		})
	}
}

// defineOpenTests defines the tests on functions and types, which everyone may use.
func defineOpenTests() {
	for _, test := range []struct {
		name  string
		reg   types.OID
		right catalog.Privileges
	}{{"has_function_privilege", types.OIDRegprocedure, catalog.Execute}, {"has_type_privilege", types.OIDRegtype, catalog.Usage}} {
		for _, t := range takes(types.Text, types.Oid) {
			defineForRoles(test.name, takes(t, types.Text), func(x *Inspector, rights catalog.Rights, args []value) value {
				if t == types.Text {
					must(x.Find(types.Of(test.reg), args[0].Bytes))
				} else if _, ok := x.Name(types.Of(test.reg), oidOf(args[0])); !ok {
					return null
				}
				return holds(test.right, pick(rights.Role.Superuser, test.right, 0), test.right, args[1].Bytes)
			})
		}
	}
}

func defaultACL(x *Inspector, args []value) value {
	owner := oidOf(args[1])
	own := func(p catalog.Privileges) []catalog.Grant {
		return []catalog.Grant{{Grantee: owner, Grantor: owner, Privileges: p}}
	}
	acl, ok := map[string][]catalog.Grant{
		"r": catalog.Tables.InitialACL(owner), "s": catalog.Sequences.InitialACL(owner), "d": catalog.Databases.InitialACL(owner),
		"n": catalog.Schemas.InitialACL(owner), "f": catalog.Functions.InitialACL(owner), "T": catalog.Types.InitialACL(owner),
		"l": catalog.Types.InitialACL(owner), "c": {}, "L": own(catalog.Select | catalog.Update), "t": own(catalog.Create),
		"F": own(catalog.Usage), "S": own(catalog.Usage),
	}[args[0].Bytes]
	if !ok {
		fail(pgerror.InvalidParameterValue, "unrecognized objtype abbreviation: %s", args[0].Bytes)
	}
	return x.aclValue(acl)
}

func explodeACL(x *Inspector, args []value) (g grid) {
	for _, v := range elements(types.ACLItem, args[0]) {
		if v.Null {
			fail(pgerror.NullValueNotAllowed, "ACL arrays must not contain null values")
		}
		item, grantee := must(types.ParseACLItem(v.Bytes)), catalog.OID(0)
		if item.Grantee != "" {
			grantee = x.findRole(item.Grantee).OID
		}
		grant := catalog.Grant{Privileges: catalog.Privileges(item.Rights), Grantable: catalog.Privileges(item.Grantable)}
		eachRight(grant, func(name string, grantable bool) {
			g.add(number(x.findRole(item.Grantor).OID), number(grantee), text(name), boolean(grantable))
		})
	}
	return g
}
