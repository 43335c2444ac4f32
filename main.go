// Command winnow is a database server that speaks the PostgreSQL protocol and answers
// analytical SQL over Parquet files.
package main

import (
	"os"

	"github.com/winnowdb/winnow/server/cli"
)

func main() { os.Exit(cli.Main()) }
