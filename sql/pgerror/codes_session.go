package pgerror

// The codes that only sessions raise.
const (
	InvalidName             Code = "42602"
	InvalidCursorDefinition Code = "42P11"
)
