package pgerror

// The codes of login and rights.
const (
	PrivilegeNotRevoked             Code = "01006"
	PrivilegeNotGranted             Code = "01007"
	InvalidGrantOperation           Code = "0LP01"
	IdleInTransactionSessionTimeout Code = "25P03"
	InvalidPassword                 Code = "28P01"
	IdleSessionTimeout              Code = "57P05"
)
