package table

import "context"

// Analyze renews the statistics of the given columns now, where Statistics waits for a tenth of the rows to change.
func (v *View) Analyze(ctx context.Context, columns []int) error {
	if _, err := v.resolve(); err != nil {
		return err
	}
	c := &v.store.statistics
	c.mu.Lock()
	c.columns = nil
	c.mu.Unlock()
	_, err := v.Statistics(ctx, columns)
	return err
}
