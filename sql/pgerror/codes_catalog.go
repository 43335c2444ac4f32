package pgerror

// The codes of the catalog and of DDL.
const (
	SequenceGeneratorLimitExceeded Code = "2200H"
	NotNullViolation               Code = "23502"
	ForeignKeyViolation            Code = "23503"
	UniqueViolation                Code = "23505"
	CheckViolation                 Code = "23514"
	DependentObjectsStillExist     Code = "2BP01"
	InvalidColumnDefinition        Code = "42611"
	DuplicateObject                Code = "42710"
	InvalidForeignKey              Code = "42830"
	ReservedName                   Code = "42939"
	DuplicateDatabase              Code = "42P04"
	DuplicateSchema                Code = "42P06"
	InvalidSchemaDefinition        Code = "42P15"
	InvalidTableDefinition         Code = "42P16"
	InvalidObjectDefinition        Code = "42P17"
	ObjectInUse                    Code = "55006"
	FDWInvalidOptionName           Code = "HV00D"
)
