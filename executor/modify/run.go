package modify

import (
	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Runner runs the steps of one statement.
type Runner struct {
	Command
	// Options is how its queries run. After Run, its Inputs hold what the statement's Root reads.
	Options executor.Options
	// Plan returns the physical plan of one of the statement's queries.
	Plan func(*plan.Query) (*plan.Query, error)
	// Stream gives the rows of a step that has no Input.
	Stream Stream
	// Profile, if not nil, gets what the queries did.
	Profile plan.Profile

	account *memory.Account
}

// Stream is rows from outside any query. *copyformat.Decoder is one.
type Stream interface {
	// Next returns rows that are valid until the next call, or nil at the end.
	Next() (*vector.Batch, error)
	// Locate adds to an error where a row of the latest batch came from.
	Locate(err error, row int) error
}

// Run runs q's steps and the foreign keys' actions, and returns how many rows q.Main has affected.
func (r *Runner) Run(q *plan.Query) (affected int64, err error) {
	r.Options.Profile = r.Profile != nil
	for _, step := range q.Steps {
		s := &stepRun{Runner: r, Step: step}
		if err := s.run(); err != nil {
			return 0, err
		}
		if step == q.Main {
			affected = s.count
		}
	}
	return affected, r.Finish()
}

// Close frees the rows that the steps have kept.
func (r *Runner) Close() {
	if r.account != nil {
		r.account.Close()
	}
}

func (r *Runner) provide(serial int, rows *vector.Batch) {
	if r.Options.Inputs == nil {
		r.Options.Inputs = map[int]*vector.Batch{}
	}
	r.Options.Inputs[serial] = rows
}

// each visits the rows of a query while visit asks for more.
func (r *Runner) each(q *plan.Query, visit func(*vector.Batch) (more bool, err error)) error {
	physical, err := r.Plan(q)
	if err != nil {
		return err
	}
	rows, err := executor.Start(physical, r.Options)
	if err != nil {
		return err
	}
	defer func() {
		rows.Close()
		for node, actual := range rows.Profile() {
			r.Profile[node] = actual
		}
	}()
	for {
		batch, err := rows.Next(r.Env.Context())
		if batch == nil {
			return err
		}
		if more, err := visit(batch); !more || err != nil {
			return err
		}
	}
}

// Discard runs a query for its profile.
func (r *Runner) Discard(q *plan.Query) error {
	return r.each(q, func(*vector.Batch) (bool, error) { return true, nil })
}

// collect returns a copy of all of a query's rows.
func (r *Runner) collect(q *plan.Query) (*vector.Batch, error) {
	all := new(vector.Batch)
	for _, result := range q.Results {
		all.Cols = append(all.Cols, vector.New(result.Type, 0))
	}
	return all, r.each(q, func(rows *vector.Batch) (bool, error) {
		appendTo(all, rows)
		return true, nil
	})
}

// rerun hands a query the columns for the given row numbers. It returns its results, and the number of each.
func (r *Runner) rerun(q *plan.Rerun, numbers []uint32, columns []*vector.Vector) (*vector.Batch, []uint32, error) {
	numbered := vector.New(types.Int8, len(numbers))
	for i, number := range numbers {
		numbered.Words[i] = int64(number)
	}
	r.provide(q.Serial, &vector.Batch{Len: len(numbers), Cols: append([]*vector.Vector{numbered}, columns...)})
	rows, err := r.collect(q.Query)
	if err != nil {
		return nil, nil, err
	}
	last := len(rows.Cols) - 1
	numbers = make([]uint32, rows.Len)
	for i, number := range rows.Cols[last].Words {
		numbers[i] = uint32(number)
	}
	return leading(rows, last), numbers, nil
}

// stepRun is one step while it runs.
type stepRun struct {
	*Runner
	*plan.Step
	writer *Writer
	// count is the number of rows so far, and kept has those columns of them that later queries read.
	count    int64
	kept     vector.Batch
	reserved int64
}

func (s *stepRun) run() (err error) {
	if s.Writes() {
		if s.writer, err = s.Writer(s.Targets[0].Table.Relation); err != nil {
			return err
		}
	}
	if s.Serial != 0 {
		for _, position := range s.Kept {
			s.kept.Cols = append(s.kept.Cols, vector.New(s.typeOf(position), 0))
		}
		s.provide(s.Serial, &s.kept)
	}
	switch s.Kind {
	case plan.InsertStep:
		return s.insertAll()
	case plan.LockStep:
		return s.lockAll()
	case plan.UpdateStep:
		return s.all(s.update)
	case plan.DeleteStep:
		return s.all(s.delete)
	case plan.MergeStep:
		return s.all(s.merge)
	}
	return s.all(s.emit)
}

func (s *stepRun) typeOf(position int) types.Type {
	if s.Kind == plan.InsertStep {
		return s.writer.relation.Columns[position].Type
	}
	return s.Input.Results[position].Type
}

func (s *stepRun) all(handle func(*vector.Batch) error) error {
	return s.each(s.Input, func(rows *vector.Batch) (bool, error) { return true, handle(rows) })
}

// emit counts rows as done, and keeps what is wanted of them.
func (s *stepRun) emit(rows *vector.Batch) error {
	s.count += int64(rows.Len)
	if s.Serial == 0 || rows.Len == 0 {
		return nil
	}
	appendTo(&s.kept, pick(rows, s.Kept))
	grown := -s.reserved
	for _, v := range s.kept.Cols {
		grown += v.Size()
	}
	if s.account == nil {
		s.account = s.Options.Budget.Open()
	}
	s.reserved += grown
	return s.account.Reserve(grown)
}

// ids returns the row ids that input rows have in one of the targets.
func (s *stepRun) ids(rows *vector.Batch, target int) []int64 {
	return words(rows.Cols[s.Width+target])
}

func (s *stepRun) update(rows *vector.Batch) error {
	rows, err := s.claim(rows)
	if err != nil {
		return err
	}
	return s.updateClaimed(rows)
}

func (s *stepRun) updateClaimed(rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	width := len(s.writer.relation.Columns)
	stored, err := s.writer.update(s.ids(rows, 0), leading(rows, width), s.Changed)
	if err != nil {
		return err
	}
	return s.emit(&vector.Batch{Len: rows.Len, Cols: append(stored.Cols[:width:width], rows.Cols[width:s.Width]...)})
}

func (s *stepRun) delete(rows *vector.Batch) error {
	rows, err := s.claim(rows)
	if err != nil {
		return err
	}
	return s.deleteClaimed(rows)
}

func (s *stepRun) deleteClaimed(rows *vector.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	if err := s.writer.delete(s.ids(rows, 0)); err != nil {
		return err
	}
	return s.emit(rows)
}

func (s *stepRun) merge(rows *vector.Batch) error {
	rows, err := s.claim(rows)
	if err != nil || rows.Len == 0 {
		return err
	}
	width := len(s.writer.relation.Columns)
	actions := words(rows.Cols[width])
	// Runs of one action keep the source's order, on which a unique key may depend.
	for lo, hi := 0, 0; lo < rows.Len && err == nil; lo = hi {
		for hi < rows.Len && actions[hi] == actions[lo] {
			hi++
		}
		switch part := slice(rows, lo, hi); plan.MergeAction(actions[lo]) {
		case plan.MergeDelete:
			err = s.deleteClaimed(part)
		case plan.MergeUpdate:
			err = s.updateClaimed(part)
		case plan.MergeInsert:
			_, err = s.writer.Insert(leading(part, width))
			s.count += int64(part.Len)
		}
	}
	return err
}

func errTwice(command, hint string) error {
	return pgerror.New(pgerror.CardinalityViolation, "%s command cannot affect row a second time", command).WithHint("%s", hint)
}
