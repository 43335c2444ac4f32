// Package pgerror is the one error type that reaches a client: a SQLSTATE, a
// message and PostgreSQL's optional fields. Messages are short and lower case,
// and name the object and the cause; detail and hint are whole sentences.
package pgerror

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Error is a failure as the PostgreSQL protocol reports it.
type Error struct {
	Code    Code
	Message string
	Detail  string
	Hint    string
	// Where is the context: what was being done, such as the line of a COPY.
	Where string
	// These name the object that a row has offended, for clients that do not read messages.
	Schema, Table, Column, Constraint string
	// Position is the 1-based byte offset of the cause in the query text, or 0.
	// The protocol counts characters; the server converts when it sends it.
	Position int
	// Replan says that the statement was planned on an outdated or partial view of some files, so that a new plan may succeed.
	Replan bool
	// Stack is where an internal error arose. It is logged, never sent.
	Stack string
}

func (e *Error) Error() string { return e.Message }

// New returns an error with a formatted message.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports valid SQL that winnow cannot run. The format names the feature.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, format+" is not supported", args...)
}

// Internal reports a broken invariant.
func Internal(format string, args ...any) *Error {
	e := New(InternalError, "internal error: "+format, args...)
	e.Stack = string(debug.Stack())
	return e
}

// WithDetail returns a copy of e with a detail sentence.
func (e *Error) WithDetail(format string, args ...any) *Error {
	c := *e
	c.Detail = fmt.Sprintf(format, args...)
	return &c
}

// WithHint returns a copy of e with a hint sentence.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// At returns e placed at a parse node's location (a 0-based byte offset, negative
// if unknown). A position that is already set stays: the innermost is the most exact.
func (e *Error) At(location int32) *Error {
	if location < 0 || e.Position != 0 {
		return e
	}
	c := *e
	c.Position = int(location) + 1
	return &c
}

// From returns err, which is not nil, as an *Error. One without a SQLSTATE is internal.
func From(err error) *Error {
	var e *Error
	switch {
	case errors.As(err, &e):
		return e
	case errors.Is(err, context.Canceled):
		return New(QueryCanceled, "canceling statement due to user request")
	case errors.Is(err, context.DeadlineExceeded):
		return New(QueryCanceled, "canceling statement due to statement timeout")
	}
	return New(InternalError, "%s", err)
}

// Recover, when deferred, turns a panic into an error in *err: an internal one, unless
// the panic's value is an *Error.
func Recover(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	default:
		*err = Internal("%v", r)
	}
}
