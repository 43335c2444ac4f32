package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"runtime"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/progress"
)

// surveyor is what the workers of a survey share. They take turns to cut a unit, and look through it on their own.
type surveyor struct {
	file *file

	mu     sync.Mutex
	cutter *delimited.Cutter
	offset int64
	// err is the failure that comes first in the file, at errOffset.
	err       error
	errOffset int64
}

// survey finds the layout, the units and the profiles.
func (f *file) survey(ctx context.Context, text files.File, unitBytes int) error {
	if err := f.findLayout(ctx, text); err != nil || f.width == 0 {
		return err
	}
	end, err := f.findEnd(ctx, text)
	if err != nil {
		return err
	}
	f.units, f.profiles = nil, make([]profile, f.width)
	size := int(min(int64(unitBytes), end-f.start+1))
	step := progress.Of(ctx).Begin("examining", path.Base(f.path), end-f.start)
	defer step.End()
	s := &surveyor{file: f, offset: f.start, cutter: delimited.NewCutter(step.Reader(files.Section(ctx, text, f.start, end)), f.dialect, size)}
	var workers sync.WaitGroup
	for range min(int64(runtime.GOMAXPROCS(0)), (end-f.start)/int64(size)+1) {
		workers.Go(func() {
			if err := s.work(); err != nil {
				s.fail(err)
			}
		})
	}
	if workers.Wait(); s.err != nil {
		return s.err
	}
	return f.checkTotal(ctx, text)
}

func (s *surveyor) work() (err error) {
	defer pgerror.Recover(&err)
	f := s.file
	var b block
	var text vector.Vector
	var data []byte
	profiles := make([]profile, f.width)
	for {
		var unit int
		var offset int64
		if data, unit, offset, err = s.take(data); err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		if err := checkText(data, offset); err != nil {
			return err
		}
		if fault := b.load(f, data, offset); fault != nil {
			return fault
		}
		for first := 0; first < len(b.firsts); first += surveyRows {
			for column := range profiles {
				if fault := b.cells(&text, b.firsts[first:min(first+surveyRows, len(b.firsts))], column); fault != nil {
					return fault
				}
				profiles[column].observeAll(&text, offset, &f.format)
			}
		}
		s.mu.Lock()
		f.units[unit].rows = len(b.firsts)
		s.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for column := range profiles {
		f.profiles[column].merge(&profiles[column])
	}
	return nil
}

// surveyRows is few enough rows that going through them once for each column stays in the nearest caches.
const surveyRows = 256

// take cuts the next unit, or returns io.EOF.
func (s *surveyor) take(buf []byte) (data []byte, unit int, offset int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, 0, 0, io.EOF
	}
	if data, err = s.cutter.Next(buf); err == delimited.ErrRecordTooLong {
		err = &fault{s.offset, delimited.ErrRecordTooLong.WithHint("%s", quoteHint)}
	}
	if err != nil {
		return nil, 0, 0, err
	}
	offset, s.offset = s.offset, s.offset+int64(len(data))
	s.file.units = append(s.file.units, extent{offset: offset, size: len(data)})
	return data, len(s.file.units) - 1, offset, nil
}

func (s *surveyor) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := new(fault)
	if errors.As(err, &at); s.err == nil || at.offset < s.errOffset {
		s.err, s.errOffset = err, at.offset
	}
}

func checkText(data []byte, offset int64) error {
	if at := bytes.IndexByte(data, 0); at >= 0 {
		return &fault{offset + int64(at), pgerror.New(pgerror.CharacterNotInRepertoire, "it holds a NUL byte, which text cannot").
			WithHint("If it is a workbook or an archive, save it as CSV. If it is UTF-16, give encoding => 'utf-16'.")}
	}
	if utf8.Valid(data) {
		return nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return &fault{offset + int64(at), errNotUTF8}
		}
		at += size
	}
}

// findEnd returns where the rows end that skip_last leaves.
func (f *file) findEnd(ctx context.Context, text files.File) (int64, error) {
	end, n := text.Info().Size, f.format.skipLast
	if n <= 0 {
		return end, nil
	}
	var x delimited.Index
	var last []int64
	cutter := delimited.NewCutter(files.Section(ctx, text, f.start, end), f.dialect, streamBytes)
	for offset := f.start; offset < end; offset += int64(len(x.Data)) {
		data, err := cutter.Next(x.Data)
		if err != nil {
			return 0, err
		}
		if x.Build(f.dialect, data); x.InQuotes {
			return end, nil // The survey reports it.
		}
		for record := range x.Len() {
			if !isEmpty(&x, record, f.dialect) {
				last = append(last, offset+int64(x.Offset(record)))
			}
		}
		last = last[max(len(last)-n, 0):]
	}
	return append(last, end)[0], nil
}

// read loads a unit that was surveyed.
func (b *block) read(ctx context.Context, f *file, text files.File, unit extent) error {
	data := vector.Resize(b.index.Data, unit.size)
	if cap(data) == unit.size {
		data = slices.Grow(data, unit.size/8) // Units differ a little in size.
	}
	if err := text.ReadAt(ctx, data, unit.offset); err != nil {
		return err
	}
	if b.load(f, data, unit.offset) != nil || len(b.firsts) != unit.rows || !utf8.Valid(data) {
		return errChanged
	}
	return nil
}
