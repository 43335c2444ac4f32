package pgerror

// GeneratedAlways is the code for a value given to a column that computes its own.
const GeneratedAlways Code = "428C9"

// DuplicateFile is the code for a folder that is in the way of COPY.
const DuplicateFile Code = "58P02"
