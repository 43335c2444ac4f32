package pgerror

// BadCopyFileFormat is the code of text or binary rows that are not laid out as their format demands.
const BadCopyFileFormat Code = "22P04"
