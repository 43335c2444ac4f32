// Package logictest runs sqllogictest scripts over the wire: scripts and a connection come in,
// and failures go out. testdata/logic/README.md describes the format. Read script.go, then run.go.
package logictest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Script is a parsed file.
type Script struct {
	Path    string
	lines   []string
	records []record
}

type kind uint8

const (
	statementRecord kind = iota
	queryRecord
	describeRecord
	haltRecord
)

// record is one piece of SQL with what is expected of it.
type record struct {
	kind kind
	// The record takes the script's lines from start (its keyword's) up to end, counted from 0.
	start, end     int
	skipIf, onlyIf []string
	sql            string

	// fails says that an error is expected, with the SQLSTATE code unless that is empty.
	fails bool
	code  string
	// letters has I, R or T for each column of a query.
	letters, sortMode, label string
	// hashThreshold is the most values that are written out rather than hashed, or 0 for all.
	hashThreshold int
	expected      []string
}

const (
	defaultHashThreshold = 8
	separator            = "----"
)

// Find returns the scripts at or below a path, in order.
func Find(root string) ([]string, error) {
	var paths []string
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(strings.TrimSuffix(path, ".gz")); ext == ".slt" || ext == ".test" {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// Load reads a script, which may be compressed with gzip.
func Load(path string) (*Script, error) {
	text, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		text, err = gunzip(text)
	}
	if err != nil {
		return nil, err
	}
	return parse(path, string(text))
}

func gunzip(compressed []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func parse(path, text string) (*Script, error) {
	s := &Script{Path: path, lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
	r := record{hashThreshold: defaultHashThreshold}
	for i := 0; i < len(s.lines); i++ {
		header, _, _ := strings.Cut(s.lines[i], "#")
		words := strings.Fields(header)
		if len(words) == 0 {
			continue
		}
		complete, err := r.readHeader(words)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if complete {
			r.readBody(s.lines, i)
			s.records = append(s.records, r)
			i, r = r.end-1, record{hashThreshold: r.hashThreshold}
		}
	}
	return s, nil
}

// readHeader takes in a line before the SQL, and reports whether it is the record's keyword.
func (r *record) readHeader(words []string) (complete bool, err error) {
	words = append(words, "", "", "")
	switch keyword, arg := words[0], words[1]; {
	case keyword == "skipif":
		r.skipIf = append(r.skipIf, arg)
		return false, nil
	case keyword == "onlyif":
		r.onlyIf = append(r.onlyIf, arg)
		return false, nil
	case keyword == "hash-threshold":
		r.hashThreshold, err = strconv.Atoi(arg)
		return false, err
	case keyword == "halt":
		r.kind = haltRecord
	case keyword == "describe":
		r.kind = describeRecord
	case keyword == "statement" && (arg == "ok" || arg == "error"):
		r.kind, r.fails, r.code = statementRecord, arg == "error", words[2]
	case keyword == "query" && arg == "error":
		r.kind, r.fails, r.code = queryRecord, true, words[2]
	case keyword == "query" && strings.Trim(arg, "IRT") == "":
		r.kind, r.letters, r.sortMode, r.label = queryRecord, arg, words[2], words[3]
		if !slices.Contains([]string{"", "nosort", "rowsort", "valuesort"}, r.sortMode) {
			err = fmt.Errorf("unknown sort mode %q", r.sortMode)
		}
	default:
		err = fmt.Errorf("unknown record %q", strings.TrimSpace(keyword+" "+arg))
	}
	return true, err
}

// readBody takes in the lines after the keyword, up to an empty one.
func (r *record) readBody(lines []string, keyword int) {
	r.start, r.end = keyword, keyword+1
	for r.kind != haltRecord && r.end < len(lines) && lines[r.end] != "" {
		r.end++
	}
	body := lines[r.start+1 : r.end]
	if i := slices.Index(body, separator); i >= 0 {
		body, r.expected = body[:i], body[i+1:]
	}
	r.sql = strings.Join(body, "\n")
}

// appliesTo reports whether an engine that goes by these names runs the record.
func (r *record) appliesTo(names []string) bool {
	is := func(name string) bool { return slices.Contains(names, name) }
	isNot := func(name string) bool { return !is(name) }
	return !slices.ContainsFunc(r.skipIf, is) && !slices.ContainsFunc(r.onlyIf, isNot)
}
