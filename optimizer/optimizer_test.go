package optimizer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/explain"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// TestRules runs the file of each rule. Both commands print the query's plan, and check
// that it gives the same rows as with no optional rule. "fires" also demands that the rule be in the
// signature, and "idle" that it not be. With without=(a,b), those rules are off, and with with=(a,b), on.
// A rule that is off by default is on in its own file.
func TestRules(t *testing.T) {
	for _, rule := range rules.All() {
		t.Run(rule.Name, func(t *testing.T) {
			datadriven.RunTest(t, "testdata/rules/"+rule.Name, func(t *testing.T, d *datadriven.TestData) string {
				var disabled, enabled []string
				d.MaybeScanArgs(t, "without", &disabled)
				d.MaybeScanArgs(t, "with", &enabled)
				if rule.Category == rules.OffByDefault {
					enabled = append(enabled, rule.Name)
				}
				disabled = append(disabled, enabled...)
				r := planOf(t, d.Input, disabled...)
				if fired := slices.Contains(r.Signature.Names(), rule.Name); fired != (d.Cmd == "fires") {
					t.Errorf("%s: signature is %v", d.Pos, r.Signature.Names())
				}
				if q := must(bind(d.Input)); !plan.Volatile(q.Root) {
					want := must(answer(must(optimize(q, optionalRules()...)).Query))
					slices.Sort(want)
					if fault := differs(q, disabled, want); fault != "" {
						t.Errorf("%s: %s", d.Pos, fault)
					}
				}
				return plan.Format(r.Query.Root, r.Query.Meta)
			})
		})
	}
}

func TestExplain(t *testing.T) {
	datadriven.RunTest(t, "testdata/explain", func(t *testing.T, d *datadriven.TestData) string {
		r := planOf(t, d.Input)
		opts := explain.Options{Verbose: d.HasArg("verbose"), Costs: d.HasArg("costs")}
		if d.HasArg("analyze") {
			_, profile, err := execute(r.Query)
			opts.Profile = must(profile, err)
		}
		if d.Cmd == "text" {
			return strings.Join(explain.Text(r, opts), "\n")
		}
		text := must(explain.JSON(r, opts))
		if !json.Valid([]byte(text)) {
			t.Errorf("%s: not JSON", d.Pos)
		}
		return text
	})
}

func TestEstimatesAreNearTheTruth(t *testing.T) {
	for _, sql := range []string{
		"SELECT * FROM sale WHERE day < '2024-02-01' AND price > 50",
		"SELECT * FROM item WHERE brand = 7 AND item_id % 50 = 7",
		"SELECT * FROM sale JOIN item ON sale_item = item_id WHERE brand < 5",
		"SELECT * FROM sale JOIN stock ON sale_item = stock_item AND sale_shop = stock_shop",
		"SELECT * FROM sale WHERE sale_item IN (SELECT item_id FROM item WHERE brand = 1)",
		"SELECT * FROM sale WHERE NOT EXISTS (SELECT FROM shop WHERE shop_id = sale_shop AND region = 0)",
		"SELECT * FROM item LEFT JOIN stock ON item_id = stock_item",
		"SELECT sale_shop, day FROM sale WHERE sale_shop < 5 GROUP BY 1, 2",
	} {
		r := planOf(t, sql)
		actual, estimate := float64(len(must(answer(r.Query)))), r.Estimate(r.Query.Root).Rows
		const tolerance = 6
		if estimate > tolerance*actual || actual > tolerance*estimate {
			t.Errorf("%s: estimated %.0f rows of %.0f", sql, estimate, actual)
		}
	}
}

func chainOf(tables int) string {
	var from, where []string
	for i := range tables {
		// Neighbours in the text are not neighbours in the chain.
		from = append(from, fmt.Sprintf("v v%d", i*37%tables))
		where = append(where, fmt.Sprintf("v%d.c = v%d.a", i, i+1))
	}
	return "SELECT count(*) FROM " + strings.Join(from, ", ") + " WHERE " + strings.Join(where[:tables-1], " AND ")
}

func TestLongJoinsHaveNoCrossProduct(t *testing.T) {
	for _, disabled := range [][]string{nil, optionalRules()} {
		r := planOf(t, chainOf(64), disabled...)
		if slices.Contains(r.Signature.Names(), "nested_loop_join") {
			t.Errorf("without %v: a join has no key", disabled)
		}
	}
	if got := must(answer(planOf(t, chainOf(70)).Query)); got[0] != "3" {
		t.Errorf("70 tables gave %v rows", got)
	}
}

func BenchmarkLongJoin(b *testing.B) {
	q := must(bind(chainOf(64)))
	for b.Loop() {
		must(optimize(q))
	}
}

func TestParametersArePlannedAsConstants(t *testing.T) {
	q := must(bind("SELECT a FROM t WHERE a < $1::int + 1"))
	r := must(optimizer.Optimize(t.Context(), q, optimizer.Options{Env: testEnv{}, Params: []types.Value{types.IntValue(2)}}))
	if text := plan.Format(r.Query.Root, r.Query.Meta); !strings.Contains(text, "a < 3") {
		t.Errorf("plan is\n%s", text)
	}
}

func TestCancelledPlanningFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := optimizer.Optimize(ctx, must(bind(chainOf(5))), optimizer.Options{Env: testEnv{}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBadRuleNames(t *testing.T) {
	for _, name := range []string{"no_such_rule", "connect_joins"} {
		_, err := rules.NewConfig(nil, rules.SplitNames("hash_join, "+name))
		if err == nil || pgerror.From(err).Code != pgerror.InvalidParameterValue || !strings.Contains(pgerror.From(err).Hint, "join_order") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEveryRuleFileHasARule(t *testing.T) {
	for _, file := range must(os.ReadDir("testdata/rules")) {
		if !slices.ContainsFunc(rules.All(), func(r rules.Rule) bool { return r.Name == file.Name() }) {
			t.Errorf("no rule is named %s", file.Name())
		}
	}
}
