package files

import "github.com/winnowdb/winnow/sql/pgerror"

// Outdated returns the error for files that are not as a statement's plan took them to be.
func Outdated(format string, args ...any) *pgerror.Error {
	e := pgerror.New(pgerror.SerializationFailure, format, args...).WithHint("Run the statement again.")
	e.Replan = true
	return e
}

// Vanished takes the error, or nil, of opening a file that was found earlier. If the file has gone since, it asks for a new plan.
func Vanished(err error) error {
	if !Missing(err) {
		return err
	}
	e := *pgerror.From(err)
	e.Replan = true
	return &e
}
