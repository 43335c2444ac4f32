// Package rules is every rewrite and every choice of physical operator, each under a name
// by which it can be switched off. A bound plan comes in and a physical one goes out.
// Read registry.go for the names and run.go for the order; each rule has a file.
package rules

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Category says whether a rule runs when nothing is said about it, and whether it can be switched off.
type Category uint8

const (
	// Required rules always run.
	Required Category = iota
	// Implementation rules choose an operator. A disabled one still serves when nothing else can.
	Implementation
	// OnByDefault and OffByDefault are the optional rules.
	OnByDefault
	OffByDefault
)

func (c Category) String() string {
	return [...]string{"required", "implementation", "on by default", "off by default"}[c]
}

// Rule describes a rule.
type Rule struct {
	Name        string
	Category    Category
	Description string
}

// Optional reports whether the rule is in one of the two optional categories.
func (r Rule) Optional() bool { return r.Category >= OnByDefault }

// id is a rule's place in the registry.
type id uint8

const (
	connectJoins id = iota
	hashJoin
	mergeJoin
	indexJoin
	nestedLoopJoin
	topN
	foldConstants
	simplifyExpressions
	unwrapCasts
	factorOr
	inlineCTEs
	mergeProjections
	pushFilters
	inferFilters
	pruneFilters
	pruneColumns
	transitiveEqualities
	decorrelate
	decorrelateByDomain
	joinOrder
	greedyJoinOrder
	leftDeepJoins
	buildFewerRows
	streamLargestTable
	observedRows
	inlineSharedCTEs
	shareSubplans
	forceEagerGrouping
	orToUnion
	allRuntimeFilters
	minMaxFilters
	sampleEstimates
	buildSide
	eagerAggregation
	semiJoinReduction
	zoneMapPruning
	runtimeFilters
	predicateTransfer
	splitDistinct
	topNBound
	topNScanOrder
	lateMaterialization
	zoneAggregates
	indexScan
	ruleCount
)

var registry = [ruleCount]Rule{
	connectJoins:         {"connect_joins", Required, "Gives each inner join its conditions, and joins connected tables before unconnected ones."},
	hashJoin:             {"hash_join", Implementation, "Joins on equalities through a hash table of one side."},
	mergeJoin:            {"merge_join", Implementation, "Joins on equalities by sorting both sides, where hash_join is off."},
	indexJoin:            {"index_join", Implementation, "Looks the keys of one side of a join up in an index of the other, if they are few."},
	nestedLoopJoin:       {"nested_loop_join", Implementation, "Joins by testing every pair of rows."},
	topN:                 {"top_n", Implementation, "Keeps only the first rows while sorting under a limit."},
	foldConstants:        {"fold_constants", OnByDefault, "Computes expressions of constants while planning, leaving any that fail to run time."},
	simplifyExpressions:  {"simplify_expressions", OnByDefault, "Removes decided branches of AND, OR, CASE and COALESCE, pushes NOT inward and turns ORs of equalities into IN."},
	unwrapCasts:          {"unwrap_casts", OnByDefault, "Moves a cast from a column to the constant that it is compared with."},
	factorOr:             {"factor_or", OnByDefault, "Takes the conditions that all arms of an OR share out of it."},
	inlineCTEs:           {"inline_ctes", OnByDefault, "Replaces the only scan of a CTE by its definition."},
	mergeProjections:     {"merge_projections", OnByDefault, "Combines stacked projections, and lifts those that stand between joins."},
	pushFilters:          {"push_filters", OnByDefault, "Moves filters toward the scans and into them."},
	inferFilters:         {"infer_filters", OnByDefault, "Adds the filters that follow from others across joins, from ORs and from rejected NULLs, and makes outer joins inner where it can."},
	pruneFilters:         {"prune_filters", OnByDefault, "Drops the filters that are known to hold, and reads nothing where they contradict each other."},
	pruneColumns:         {"prune_columns", OnByDefault, "Drops the columns and expressions that nothing reads."},
	transitiveEqualities: {"transitive_equalities", OnByDefault, "Joins any two tables whose columns are equal by way of others."},
	decorrelate:          {"decorrelate", OnByDefault, "Turns subqueries and lateral joins into joins."},
	decorrelateByDomain:  {"decorrelate_by_domain", OnByDefault, "Runs any other correlated subquery once, over the distinct values of its outer columns."},
	joinOrder:            {"join_order", OnByDefault, "Orders joins by estimated cost."},
	greedyJoinOrder:      {"greedy_join_order", OffByDefault, "Orders joins by taking the smallest result first."},
	leftDeepJoins:        {"left_deep_joins", OffByDefault, "Orders joins so that each adds a single table."},
	buildFewerRows:       {"build_fewer_rows", OffByDefault, "Builds each hash table on the side with fewer rows, whatever it costs."},
	streamLargestTable:   {"stream_largest_table", OffByDefault, "Never builds a hash table on the side that holds the costliest input."},
	observedRows:         {"observed_rows", OffByDefault, "Trusts the row counts seen while tuning a query over the estimates."},
	inlineSharedCTEs:     {"inline_shared_ctes", OffByDefault, "Replaces every scan of a CTE by a copy of its definition."},
	shareSubplans:        {"share_subplans", OffByDefault, "Computes groupings that are the same, and inputs of groupings that differ only in filters, once as a CTE."},
	forceEagerGrouping:   {"force_eager_aggregation", OffByDefault, "Groups rows before a join even if the estimates promise no gain."},
	orToUnion:            {"or_to_union", OnByDefault, "Runs a join on an OR of equalities as a union of hash joins."},
	allRuntimeFilters:    {"all_runtime_filters", OffByDefault, "Sends runtime filters even where they are expected to remove little."},
	minMaxFilters:        {"min_max_filters", OffByDefault, "Sends only the bounds of a build side's keys, with no list, bitmap or Bloom filter."},
	sampleEstimates:      {"sample_estimates", OnByDefault, "Estimates filters by running them on a sample of the table."},
	buildSide:            {"build_side", OnByDefault, "Builds the hash table of a join on the cheaper side."},
	eagerAggregation:     {"eager_aggregation", OnByDefault, "Groups rows before a join as well as after it, where that leaves far fewer to join."},
	semiJoinReduction:    {"semi_join_reduction", OnByDefault, "Thins the large side of a join by the keys of the small one, where a runtime filter cannot."},
	zoneMapPruning:       {"zone_map_pruning", OnByDefault, "Skips files, row groups and pages whose bounds rule out a filter."},
	runtimeFilters:       {"runtime_filters", OnByDefault, "Sends the keys of a hash join's build side to the scans on its probe side."},
	predicateTransfer:    {"predicate_transfer", OffByDefault, "Reads the selective part of a join's probe side first, so that its keys thin a large build side."},
	splitDistinct:        {"split_distinct", OnByDefault, "Computes aggregates of distinct values by grouping on those values first."},
	topNBound:            {"topn_bound", OnByDefault, "Lets scans skip what sorts after the rows that a TopN already has."},
	topNScanOrder:        {"topn_scan_order", OnByDefault, "Visits the row groups that are most promising for a TopN first."},
	lateMaterialization:  {"late_materialization", OnByDefault, "Sorts a TopN on its keys alone, and fetches the other columns for the winners."},
	zoneAggregates:       {"zone_aggregates", OnByDefault, "Takes count, min and max from the zone maps of the row groups for which they are exact."},
	indexScan:            {"index_scan", OnByDefault, "Finds rows through an index where that costs less than scanning the table."},
}

// All lists the rules.
func All() []Rule { return slices.Clone(registry[:]) }

// Set is a set of rules: bit i is All()[i].
type Set uint64

func (s Set) has(r id) bool { return s>>r&1 != 0 }

func (s *Set) add(r id) { *s |= 1 << r }

// Names returns the names of the rules in s, in the order of All.
func (s Set) Names() []string {
	names := []string{}
	for r := range ruleCount {
		if s.has(r) {
			names = append(names, registry[r].Name)
		}
	}
	return names
}

// Config says which rules run. The zero value is the default configuration.
type Config struct {
	// flipped holds the rules that differ from their default.
	flipped Set
	// reusable leaves stable functions unfolded.
	reusable bool
}

// Reusable returns c for a plan that later statements may run too.
func (c Config) Reusable() Config {
	c.reusable = true
	return c
}

func (c Config) on(r id) bool { return c.flipped.has(r) == (registry[r].Category == OffByDefault) }

// NewConfig returns the default configuration with some rules switched off and others on.
// A rule in both lists is off. An unknown or required name is error 22023.
func NewConfig(disabled, enabled []string) (Config, error) {
	off, err := lookup(disabled)
	if err != nil {
		return Config{}, err
	}
	on, err := lookup(enabled)
	if err != nil {
		return Config{}, err
	}
	var c Config
	for r := range ruleCount {
		if byDefault := c.on(r); byDefault != ((byDefault || on.has(r)) && !off.has(r)) {
			c.flipped.add(r)
		}
	}
	return c, nil
}

// SplitNames returns the names in a comma-separated list, as the settings hold them.
func SplitNames(list string) []string {
	var names []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.ToLower(strings.TrimSpace(name)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func lookup(names []string) (Set, error) {
	var set Set
	for _, name := range names {
		i := slices.IndexFunc(registry[:], func(r Rule) bool { return r.Name == name })
		switch {
		case i < 0:
			return 0, badName("unknown rule %q", name)
		case registry[i].Category == Required:
			return 0, badName("rule %q is required and cannot be switched", name)
		}
		set.add(id(i))
	}
	return set, nil
}

func badName(format, name string) error {
	var valid []string
	for _, r := range registry {
		if r.Category != Required {
			valid = append(valid, r.Name)
		}
	}
	return pgerror.New(pgerror.InvalidParameterValue, format, name).WithHint("Valid rules are: %s.", strings.Join(valid, ", "))
}
