package cost

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

// The guesses for conditions that statistics say nothing about.
const (
	rangeGuess = 1.0 / 3
	matchGuess = 0.1
	otherGuess = 0.5
)

// trustedHits is how many rows of a sample must pass for their share to be believed.
const trustedHits = 4

// maxSampledOperations is the most operations of one node's conditions that are worth running on a sample.
const maxSampledOperations = 200

func operations(e *expr.Expr) int {
	count := 0
	e.Any(func(n *expr.Expr) bool { count += min(len(n.Args), 1); return false })
	return count
}

// filtered estimates the rows of in that pass conds. If in is a whole table, source is its origin and is brought up to date.
func (e *Estimator) filtered(in *Relation, conds []*expr.Expr, source *origin) *Relation {
	if len(conds) == 0 {
		return &Relation{Rows: in.Rows, inputs: []*Relation{in}}
	}
	scope := Scope{in}
	r := &Relation{inputs: scope, own: map[expr.ColID]Column{}}
	// alone holds the share that passes the conditions on just one column.
	alone := map[expr.ColID]float64{}
	var joint jointSample
	unsampled, work := 1.0, 0
	for _, cond := range conds {
		if cond.Op == expr.OpTry {
			if r.tried == nil {
				r.tried = map[uint64]*expr.Expr{}
			}
			r.tried[cond.Args[0].Hash()] = cond.Args[0]
		}
		var share float64
		var hits []uint32
		var size int
		if work += operations(cond); work <= maxSampledOperations {
			share, hits, size = e.share(cond, scope, source != nil)
		} else {
			share = e.guess(cond, scope)
		}
		if size > 0 && source != nil {
			joint.add(hits, size, share)
		} else {
			unsampled *= share
		}
		if cols := cond.Columns(); cols.Len() == 1 {
			for id := range cols.All() {
				alone[id] = r.narrow(id, cond, share, alone)
			}
		}
	}
	r.Rows = max(1, in.Rows*unsampled*joint.share())
	for id, c := range r.own {
		c.Distinct = thin(c.Distinct, in.Rows*alone[id], r.Rows)
		r.own[id] = c
	}
	if source != nil {
		source.kept, source.passing, source.sampled = r.Rows, joint.hits, joint.size > 0
	}
	return r
}

// narrow records what a condition on one column, which that share of the rows pass, does
// to its values. It returns the share that passes all such conditions so far.
func (r *Relation) narrow(id expr.ColID, cond *expr.Expr, share float64, alone map[expr.ColID]float64) float64 {
	c, ok := r.own[id]
	before := alone[id]
	if !ok {
		if c, ok = r.inputs[0].column(id); !ok {
			return 1
		}
		before = 1
	}
	kept := min(1, share/max(1-c.Nulls, share, 1e-9))
	if bounds, ok := boundsOf(cond); ok && c.span.known {
		kept = c.span.overlap(bounds)
		c.span = c.span.intersect(bounds)
	}
	if (cond.Op == expr.OpEq || cond.Op == expr.OpIn) && cond.Args[0].Op == expr.OpColumn {
		kept = min(1, float64(len(cond.Args)-1)/c.Domain)
	}
	c.Domain, c.Distinct = max(1, c.Domain*kept), max(1, c.Distinct*kept)
	if cond.Op != expr.OpIsNull {
		c.Nulls = 0
	}
	r.own[id] = c
	return before * kept
}

// boundsOf returns the values that a comparison of a column with a constant allows.
func boundsOf(cond *expr.Expr) (span, bool) {
	if !cond.Op.IsComparison() || cond.Op == expr.OpNe || cond.Args[0].Op != expr.OpColumn || cond.Args[1].Op != expr.OpConst {
		return span{}, false
	}
	at, ok := position(cond.Args[1].Type, cond.Args[1].Value)
	s := span{lo: at, hi: at, known: ok}
	switch cond.Op {
	case expr.OpLt, expr.OpLe:
		s.lo = -maxRows
	case expr.OpGt, expr.OpGe:
		s.hi = maxRows
	}
	return s, ok
}

// jointSample intersects the rows of a sample that pass several conditions.
type jointSample struct {
	hits []uint32
	size int
	// independent is the product of the conditions' own shares.
	independent float64
}

func (j *jointSample) add(hits []uint32, size int, share float64) {
	if j.size == 0 {
		*j = jointSample{hits, size, share}
		return
	}
	j.independent *= share
	both := j.hits[:0]
	for _, row := range j.hits {
		for len(hits) > 0 && hits[0] < row {
			hits = hits[1:]
		}
		if len(hits) > 0 && hits[0] == row {
			both = append(both, row)
		}
	}
	j.hits = both
}

func (j *jointSample) share() float64 {
	if j.size == 0 {
		return 1
	}
	return reconcile(len(j.hits), j.size, j.independent)
}

// reconcile returns the share of a sample that passed or, if those are too few to tell, the nearest to guess that they allow.
func reconcile(hits, size int, guess float64) float64 {
	share := float64(hits) / float64(size)
	if hits >= trustedHits {
		return share
	}
	return min(max(guess, share/2), share+1/float64(size))
}

// Selectivity returns the share of rows, or of combinations of rows, that pass cond.
func (e *Estimator) Selectivity(cond *expr.Expr, scope Scope) float64 {
	share, _, _ := e.share(cond, scope, false)
	return share
}

// share is Selectivity, and also returns which of the size rows of a sample passed, if one served.
// Unless whole, those are counted among the rows that pass the scan's own filters.
func (e *Estimator) share(cond *expr.Expr, scope Scope, whole bool) (share float64, hits []uint32, size int) {
	if slices.ContainsFunc(scope, func(r *Relation) bool { return r.hasTried(cond) }) {
		return 1, nil, 0
	}
	hits, size, source := e.runOnSample(cond, scope)
	if size == 0 {
		return e.guess(cond, scope), nil, 0
	}
	complete := float64(size) >= source.rows
	if !whole && source.sampled && (len(source.passing) >= 10*trustedHits || complete && len(source.passing) > 0) {
		joint := jointSample{hits: hits, size: size}
		joint.add(source.passing, size, 1)
		hits, size = joint.hits, len(source.passing)
	}
	if len(hits) >= trustedHits || complete {
		return max(float64(len(hits)), 0.5) / float64(size), hits, size
	}
	return reconcile(len(hits), size, e.guess(cond, scope)), hits, size
}

func (r *Relation) hasTried(cond *expr.Expr) bool {
	return cond.CanFail() && r.triedBelow(cond, cond.Hash())
}

func (r *Relation) triedBelow(cond *expr.Expr, hash uint64) bool {
	if tried := r.tried[hash]; tried != nil && tried.Equal(cond) {
		return true
	}
	return slices.ContainsFunc(r.inputs, func(in *Relation) bool { return in.triedBelow(cond, hash) })
}

// runOnSample evaluates cond on the sample of the one scan whose columns it reads. size is 0 if it cannot.
func (e *Estimator) runOnSample(cond *expr.Expr, scope Scope) (hits []uint32, size int, source *origin) {
	if operations(cond) > maxSampledOperations {
		return nil, 0, nil
	}
	var batch vector.Batch
	var input []expr.ColID
	for id := range cond.Columns().All() {
		c, _ := scope.lookup(id)
		if c.sample == nil || source != nil && c.origin != source {
			return nil, 0, nil
		}
		source, input = c.origin, append(input, id)
		batch.Len, batch.Cols = c.sample.Len, append(batch.Cols, c.sample)
	}
	if source == nil || cond.Volatile() || cond.Any(func(n *expr.Expr) bool { return n.Op == expr.OpSubquery || n.Op == expr.OpParam }) {
		return nil, 0, nil
	}
	filter, err := expr.NewFilter(cond, expr.Scope{Env: e.env, Input: input})
	if err == nil {
		hits, err = filter.Select(&batch)
	}
	if err != nil {
		return nil, 0, nil
	}
	e.sampled = true
	return slices.Clone(hits), batch.Len, source
}

// guess estimates cond from distinct counts and bounds.
func (e *Estimator) guess(cond *expr.Expr, scope Scope) float64 {
	switch cond.Op {
	case expr.OpConst:
		return float64(cond.Value.Word)
	case expr.OpTry:
		return e.guess(cond.Args[0], scope)
	case expr.OpNot:
		return max(1-e.guess(cond.Args[0], scope), 0.01)
	case expr.OpAnd:
		share := 1.0
		for _, arg := range cond.Args {
			share *= e.Selectivity(arg, scope)
		}
		return share
	case expr.OpOr:
		share := 0.0
		for _, arg := range cond.Args {
			share += (1 - share) * e.Selectivity(arg, scope)
		}
		return share
	case expr.OpIsNull:
		return max(scope.Column(cond.Args[0]).Nulls, 0.001)
	case expr.OpIsNotNull:
		return 1 - scope.Column(cond.Args[0]).Nulls
	case expr.OpIn:
		c := scope.Column(cond.Args[0])
		return (1 - c.Nulls) * min(1, float64(len(cond.Args)-1)/c.Domain)
	case expr.OpEq, expr.OpNe, expr.OpNotDistinct:
		left, right := scope.Column(cond.Args[0]), scope.Column(cond.Args[1])
		present, equal := (1-left.Nulls)*(1-right.Nulls), 1/max(left.Domain, right.Domain)
		if cond.Op == expr.OpNe {
			return present * max(1-equal, otherGuess)
		}
		return present * equal
	case expr.OpLt, expr.OpLe, expr.OpGt, expr.OpGe:
		c := scope.Column(cond.Args[0])
		if bounds, ok := boundsOf(cond); ok && c.span.known {
			return (1 - c.Nulls) * max(c.span.overlap(bounds), 0.1/c.Domain)
		}
		return rangeGuess
	case expr.OpCall:
		if cond.Func.Name[0] == '!' {
			return 1 - matchGuess
		}
		return matchGuess
	}
	return otherGuess
}
