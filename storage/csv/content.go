package csv

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

const (
	utf8Mark, gzipMark   = "\xef\xbb\xbf", "\x1f\x8b"
	littleMark, bigMark  = "\xff\xfe", "\xfe\xff"
	streamBytes          = 64 << 10
	maxSpoolInMemory     = 256 << 10
	diskBytesForEachByte = 256
)

var errNotUTF8 = pgerror.New(pgerror.CharacterNotInRepertoire, "the text is not valid UTF-8").
	WithHint("Name its encoding, as in encoding => 'windows-1252'.")

// examine surveys the file. Text that names no encoding is taken for UTF-8 until it proves otherwise.
func (f *file) examine(ctx context.Context, in files.File, unitBytes int) error {
	raw, compressed, err := unpack(ctx, in)
	if err != nil {
		return err
	}
	head, _ := raw.Peek(4) // A short file is fine, and a failure comes again.
	charset, certain := f.detectEncoding(head)
	// An object is fetched once, since the survey and each scan would otherwise pay a round trip for every unit.
	if compressed || charset != nil || in.Info().Remote() {
		if f.decoded, err = decode(raw, charset); err != nil {
			return err
		}
	}
	text := f.textOf(in)
	err = f.survey(ctx, text, unitBytes)
	if at := new(fault); certain || !errors.As(err, &at) || at.err != errNotUTF8 {
		return err
	}
	if damaged, readErr := mostlyUTF8(files.Section(ctx, text, 0, text.Info().Size)); damaged || readErr != nil {
		return err
	}
	if f.decoded, err = decode(files.Section(ctx, text, 0, text.Info().Size), charmap.Windows1252); err != nil {
		return err
	}
	return f.survey(ctx, f.decoded, unitBytes)
}

func (f *file) textOf(in files.File) files.File {
	if f.decoded != nil {
		return f.decoded
	}
	return in
}

// open returns the text that was surveyed.
func (f *file) open(ctx context.Context) (files.File, error) {
	if f.decoded != nil {
		return f.decoded, nil
	}
	in, err := f.system.Open(ctx, f.path)
	if err == nil && in.Info() != f.info {
		in.Close()
		return nil, errChanged
	}
	return in, files.Vanished(err)
}

var errChanged = files.Outdated("it has changed since the statement began")

func (f *file) lineAt(ctx context.Context, offset int64) (line int64, err error) {
	in, err := f.open(ctx)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	end, buf := []byte{max(f.dialect.End, '\n')}, make([]byte, streamBytes)
	for at := int64(0); at < offset && err == nil; at += streamBytes {
		buf = buf[:min(streamBytes, offset-at)]
		err = in.ReadAt(ctx, buf, at)
		line += int64(bytes.Count(buf, end))
	}
	return line + 1, err
}

func unpack(ctx context.Context, in files.File) (r *bufio.Reader, compressed bool, err error) {
	r = bufio.NewReader(files.Whole(ctx, in))
	if head, _ := r.Peek(len(gzipMark)); string(head) != gzipMark {
		return r, false, nil
	}
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(r, streamBytes))
	if err != nil {
		return nil, true, err
	}
	return bufio.NewReader(unzipped), true, nil
}

// detectEncoding returns nil for UTF-8.
func (f *file) detectEncoding(head []byte) (charset encoding.Encoding, certain bool) {
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case f.format.encoding != "" && !starts(littleMark) && !starts(bigMark):
		if charset, _ = htmlindex.Get(f.format.encoding); charset == unicode.UTF8 {
			return nil, true
		}
		return charset, true
	case starts(littleMark), len(head) == 4 && head[0] != 0 && head[1] == 0 && head[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true
	case starts(bigMark), len(head) == 4 && head[1] != 0 && head[0] == 0 && head[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), true
	}
	return nil, starts(utf8Mark)
}

// mostlyUTF8 reports whether a text has too many of UTF-8's sequences for them to be chance.
func mostlyUTF8(r io.Reader) (bool, error) {
	valid, invalid := 0, 0
	for runes := bufio.NewReaderSize(r, streamBytes); ; {
		switch c, size, err := runes.ReadRune(); {
		case err == io.EOF:
			return 10*valid >= invalid, nil
		case err != nil:
			return false, err
		case size > 1:
			valid++
		case c == utf8.RuneError:
			invalid++
		}
	}
}

// spool is a files.File of decoded text, which can be read in parallel as its source cannot. A long one
// is a temporary file without a name, which the collector closes once no survey or statement refers to it.
type spool struct {
	text io.ReaderAt
	size int64
}

func decode(r io.Reader, charset encoding.Encoding) (*spool, error) {
	if charset != nil {
		r = transform.NewReader(r, transform.Chain(charset.NewDecoder(), noReplacement{}))
	}
	head, err := io.ReadAll(io.LimitReader(r, maxSpoolInMemory))
	if err != nil || len(head) < maxSpoolInMemory {
		return &spool{bytes.NewReader(head), int64(len(head))}, err
	}
	temporary, err := os.CreateTemp("", "winnow-csv-")
	if err != nil {
		return nil, pgerror.New(pgerror.IOError, "%v", err)
	}
	var size int64
	if err = os.Remove(temporary.Name()); err == nil {
		size, err = io.Copy(temporary, io.MultiReader(bytes.NewReader(head), r))
	}
	if err == nil {
		return &spool{temporary, size}, nil
	}
	_ = temporary.Close() // The first failure is the one to report.
	if onDisk := new(os.PathError); errors.As(err, &onDisk) {
		err = pgerror.New(pgerror.IOError, "%v", err)
	}
	return nil, err
}

// noReplacement fails where a decoder has put U+FFFD for bytes that it could not read.
type noReplacement struct{ transform.NopResetter }

func (noReplacement) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	nDst, nSrc, err = encoding.UTF8Validator.Transform(dst, src, atEOF)
	if bytes.Contains(dst[:nDst], []byte("\ufffd")) {
		err = pgerror.New(pgerror.CharacterNotInRepertoire, "the text has bytes that are no characters of its encoding").
			WithHint("Name its encoding, as in encoding => 'shift_jis'.")
	}
	return nDst, nSrc, err
}

func (s *spool) Info() files.Info { return files.Info{Size: s.size} }
func (s *spool) Close()           {}

func (s *spool) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if n, err := s.text.ReadAt(p, offset); n < len(p) {
		return err
	}
	return ctx.Err()
}

// weight is what the spool counts for in the cache, which so bounds disk space and open files too.
func (s *spool) weight() int64 {
	if s == nil {
		return 0
	}
	return max(min(s.size, maxSpoolInMemory), s.size/diskBytesForEachByte)
}
