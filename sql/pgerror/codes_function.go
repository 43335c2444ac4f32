package pgerror

// The codes that only functions raise.
const InvalidUseOfEscapeCharacter Code = "2200C"
