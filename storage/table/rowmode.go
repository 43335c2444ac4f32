package table

// String returns the clause of SELECT that asks for the mode.
func (m RowMode) String() string {
	return [...]string{"FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[m]
}
