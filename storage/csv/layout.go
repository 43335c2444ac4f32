package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
	"github.com/winnowdb/winnow/storage/files"
)

const (
	sampleBytes    = 64 << 10
	maxSampleBytes = 16 << 20
	sampleRecords  = 200
	// fewRecords is enough to see past a title, where records are long.
	fewRecords = 16
	maxColumns = 16384
)

// layout is how a file holds its table.
type layout struct {
	dialect delimited.Dialect
	// start is the offset of the first row.
	start int64
	// names is the header's, if there is one. A row has from required to width fields, apart from empty ones at its end.
	names           []string
	width, required int
	// trimmed says that the spaces around unquoted text are no part of it.
	trimmed bool
}

// record is one of a file's first that is not empty.
type record struct {
	offset, end int64
	cells       []string
	// padded says that a space follows each separator, and afterGap that an empty record comes before.
	padded, afterGap bool
	badQuotes        bool
}

// separatorLine is how a file tells a spreadsheet its separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([[:punct:]\t ])"?[\r\n]`)

// findLayout works out what the options leave open, from the start of the text.
func (f *file) findLayout(ctx context.Context, text files.File) error {
	f.layout = layout{dialect: delimited.Dialect{Delimiter: f.format.delimiter, Quote: f.format.quote, Escape: f.format.escape, Lenient: true}}
	if f.dialect.Escape == f.dialect.Quote {
		f.dialect.Escape = 0
	}
	sample, err := f.skipPreamble(ctx, text)
	if err != nil {
		return err
	}
	whole := f.start+int64(len(sample)) == text.Info().Size
	if err := checkText(sample[:bytes.LastIndexByte(sample, f.dialect.End)+1], f.start); err != nil {
		return err
	}
	if f.dialect.Delimiter == 0 {
		if err := f.findDelimiter(sample, whole); err != nil {
			return err
		}
	}
	records := f.records(sample, f.dialect, whole)
	if len(records) == 0 && !whole {
		return malformed(f.start, quoteHint, "no row ends within the first %d MB", maxSampleBytes>>20)
	}
	if f.format.escape == 0 && f.dialect.Quote != 0 && badQuotes(records) > 0 {
		d := f.dialect
		d.Escape = '\\'
		if escaped := f.records(sample, d, whole); len(escaped) > 0 && badQuotes(escaped) == 0 {
			f.dialect, records = d, escaped
		}
	}
	if err := f.findHeader(records); err != nil {
		return err
	}
	if f.width > maxColumns {
		return pgerror.New(pgerror.TooManyColumns, "it has more than %d columns", maxColumns)
	}
	return nil
}

// skipPreamble moves start past the byte-order mark and the lines to skip, and returns the text that follows.
func (f *file) skipPreamble(ctx context.Context, text files.File) ([]byte, error) {
	sample, err := f.readSample(ctx, text)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(sample, []byte(utf8Mark)) {
		f.start, sample = int64(len(utf8Mark)), sample[len(utf8Mark):]
	}
	f.dialect.End = '\n'
	if at := f.dialect.FirstNewline(sample); at >= 0 && sample[at] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(sample[at:], "\r"), []byte("\n")) {
		f.dialect.End = '\r'
	}
	skip := f.format.skip
	if line := separatorLine.FindSubmatch(sample); line != nil {
		f.dialect.Delimiter, skip = cmp.Or(f.dialect.Delimiter, line[1][0]), max(skip, 1)
	}
	if skip <= 0 {
		return sample, nil
	}
	for lines := bufio.NewReader(files.Section(ctx, text, f.start, text.Info().Size)); skip > 0 && err != io.EOF; {
		var line []byte
		switch line, err = lines.ReadSlice(f.dialect.End); err {
		case nil:
			skip--
		case bufio.ErrBufferFull, io.EOF:
		default:
			return nil, err
		}
		f.start += int64(len(line))
	}
	return f.readSample(ctx, text)
}

func (f *file) readSample(ctx context.Context, text files.File) ([]byte, error) {
	rest := text.Info().Size - f.start
	var x delimited.Index
	for size := int64(sampleBytes); ; size *= 4 {
		sample := make([]byte, min(size, rest))
		if err := text.ReadAt(ctx, sample, f.start); err != nil {
			return nil, err
		}
		x.Build(delimited.Dialect{Delimiter: ',', End: '\n', Quote: f.dialect.Quote}, sample)
		if size >= min(rest, maxSampleBytes) || x.Len()+len(x.Strays) > 2*fewRecords {
			return sample, nil
		}
	}
}

// records splits the sample in one dialect. Unless it is the whole text, its last record may be cut and is left out.
func (f *file) records(sample []byte, d delimited.Dialect, whole bool) []record {
	var x delimited.Index
	x.Build(d, sample)
	var records []record
	n, gap := x.Len(), false
	if x.Unfinished && !whole {
		n--
	}
	for i := 0; i < n && len(records) < sampleRecords; i++ {
		if isEmpty(&x, i, d) {
			gap = true
			continue
		}
		r := record{offset: f.start + int64(x.Offset(i)), end: f.start + int64(min(x.Offset(i+1), len(sample))), afterGap: gap}
		spaced, bare := 0, 0
		for field := x.Records[i]; field < min(x.Records[i+1], x.Records[i]+maxColumns+1); field++ {
			cell := x.Field(field)
			if x.IsMarked(field) {
				cell = bytes.Clone(cell)
				skip, length, ok := unquote(cell, d)
				if r.badQuotes = r.badQuotes || !ok; ok {
					cell = cell[skip : skip+length]
				}
			} else if field > x.Records[i] && len(trim(cell)) > 0 {
				if bare++; cell[0] == ' ' {
					spaced++
				}
			}
			r.cells = append(r.cells, string(trim(cell)))
		}
		r.padded, gap = spaced > 0 && spaced == bare, false
		records = append(records, r)
	}
	return records
}

func badQuotes(records []record) int {
	return count(records, func(r record) bool { return r.badQuotes })
}

func count[T any](list []T, test func(T) bool) (n int) {
	for _, item := range list {
		if test(item) {
			n++
		}
	}
	return n
}

// usualWidth returns the most frequent number of fields, and how many records have it. A tie goes to the wider.
func usualWidth(records []record) (width, times int) {
	counts := map[int]int{}
	for _, r := range records {
		n := len(r.cells)
		if counts[n]++; counts[n] > times || counts[n] == times && n > width {
			width, times = n, counts[n]
		}
	}
	return width, times
}

// findDelimiter picks the separator that splits the most records alike, then the one that yields the most numbers and dates.
func (f *file) findDelimiter(sample []byte, whole bool) error {
	type candidate struct {
		delimiter byte
		score     []int
	}
	var found []candidate
	for _, delimiter := range []byte(",;\t|") {
		if delimiter == f.dialect.Quote || bytes.IndexByte(sample, delimiter) < 0 {
			continue
		}
		d := f.dialect
		d.Delimiter = delimiter
		all := f.records(sample, d, whole)
		split := slices.DeleteFunc(slices.Clone(all), func(r record) bool { return len(r.cells) == 1 })
		width, times := usualWidth(split)
		// A few values of a single column may hold any character.
		if times == 0 || len(all[0].cells) == 1 && len(all[len(all)-1].cells) == 1 && 2*len(split) <= len(all) {
			continue
		}
		typed := 0
		for _, r := range split[:min(len(split), fewRecords)] {
			typed += count(r.cells, isTyped)
		}
		found = append(found, candidate{delimiter, []int{1000 * (2*times - badQuotes(all)) / len(all), typed, width}})
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return slices.Compare(b.score, a.score) })
	switch {
	case len(found) == 0:
		f.dialect.Delimiter = ','
	case len(found) > 1 && slices.Equal(found[0].score, found[1].score):
		return pgerror.New(pgerror.BadCopyFileFormat, "the separator is ambiguous: %q and %q both split the rows evenly; "+
			"give read_csv the option delimiter => %[1]q or delimiter => %[2]q", found[0].delimiter, found[1].delimiter)
	default:
		f.dialect.Delimiter = found[0].delimiter
	}
	return nil
}
