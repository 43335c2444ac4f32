package window

import (
	"sort"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Column is one value for each of the sorted rows, wherever those are kept.
type Column struct {
	Type types.Type
	// Nullable is false if no value is NULL.
	Nullable bool
	// Load makes into one page's values, which are flat unless the column is only passed. Any goroutine may call it.
	Load func(page int, into *vector.Vector) error
}

// Pass returns a Calculator of the column's own values.
func (c Column) Pass() (Calculator, error) {
	out := new(vector.Vector)
	return func(page int) (*vector.Vector, error) { return out, c.Load(page, out) }, nil
}

// A loader returns some columns of a page, in memory that is not reused.
type loader func(page int) ([]*vector.Vector, error)

func loaderOf(columns ...Column) loader {
	return func(page int) ([]*vector.Vector, error) {
		cols := make([]*vector.Vector, len(columns))
		for i, c := range columns {
			cols[i] = new(vector.Vector)
			if err := c.Load(page, cols[i]); err != nil {
				return nil, err
			}
		}
		return cols, nil
	}
}

// page is some columns of a span of rows.
type page struct {
	span
	cols []*vector.Vector
}

// cachedPages allows for both ends of a frame and of what it excludes, each lying between two pages.
const cachedPages = 8

// pager finds rows in pages, of which it keeps the latest. One goroutine uses it.
type pager struct {
	// Page p is the rows from starts[p] up to starts[p+1], and may be empty.
	starts []int
	load   loader
	cache  [cachedPages]page
	// last is the place in cache of the page used last, and oldest that of the one to be replaced.
	last, oldest int
}

// at returns the page that holds a row.
func (p *pager) at(row int) (_ page, err error) {
	if p.cache[p.last].has(row) {
		return p.cache[p.last], nil
	}
	for p.last = range p.cache {
		if p.cache[p.last].has(row) {
			return p.cache[p.last], nil
		}
	}
	number := sort.SearchInts(p.starts, row+1) - 1
	loaded := page{span: span{p.starts[number], p.starts[number+1]}}
	if loaded.cols, err = p.load(number); err == nil {
		p.cache[p.oldest], p.last, p.oldest = loaded, p.oldest, (p.oldest+1)%cachedPages
	}
	return loaded, err
}

// eachRun visits each run of the rows that lie in one page, having turned them into offsets within it.
func (p *pager) eachRun(rows []uint32, visit func(cols []*vector.Vector, run span) error) error {
	for run := (span{}); run.lo < len(rows); run.lo = run.hi {
		page, err := p.at(int(rows[run.lo]))
		if err != nil {
			return err
		}
		for ; run.hi < len(rows) && page.has(int(rows[run.hi])); run.hi++ {
			rows[run.hi] -= uint32(page.lo)
		}
		if err := visit(page.cols, run); err != nil {
			return err
		}
	}
	return nil
}
