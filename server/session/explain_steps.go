package session

import (
	"time"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/explain"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
)

// explainSteps plans a statement that has steps, and under ANALYZE runs it. It returns the plan that heads it.
func (s *Session) explainSteps(env *env, bound *plan.Query, args []types.Value, request *explainRequest) (_ *optimizer.Result, err error) {
	began := time.Now()
	plans := map[*plan.Query]*optimizer.Result{}
	for _, q := range bound.Queries() {
		if plans[q], err = s.optimize(env, q, args); err != nil {
			return nil, err
		}
	}
	request.PlanningTime += time.Since(began)
	for _, step := range bound.Steps {
		request.Steps = append(request.Steps, explain.Step{Step: step, Plan: plans[step.Input], Main: step == bound.Main})
	}
	head := plans[bound]
	if bound.Main != nil {
		head = plans[bound.Main.Input]
	}
	if !request.analyze {
		return head, nil
	}
	began = time.Now()
	runner := s.newRunner(env, args, func(q *plan.Query) (*plan.Query, error) { return plans[q].Query, nil })
	defer runner.Close()
	runner.Profile = plan.Profile{}
	if _, err = s.runSteps(runner, bound); err == nil && bound.Root != nil {
		err = runner.Discard(bound)
	}
	request.Profile, request.ExecutionTime = runner.Profile, time.Since(began)
	return head, err
}
