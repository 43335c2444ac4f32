package csv

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/progress"
)

const (
	utf8Mark, gzipMark  = "\xef\xbb\xbf", "\x1f\x8b"
	littleMark, bigMark = "\xff\xfe", "\xfe\xff"
	streamBytes         = 64 << 10
)

var errNotUTF8 = pgerror.New(pgerror.CharacterNotInRepertoire, "the text is not valid UTF-8").
	WithHint("Name its encoding, as in encoding => 'windows-1252'.")

// examine surveys the file. Text that names no encoding is taken for UTF-8 until it proves otherwise.
func (f *file) examine(ctx context.Context, in files.File, spools *spooler, unitBytes int) error {
	reading := progress.Of(ctx).Begin("reading", path.Base(f.path), in.Info().Size)
	defer reading.End()
	raw, compressed, err := unpack(reading.Reader(files.Whole(ctx, in)))
	if err != nil {
		return err
	}
	head, _ := raw.Peek(4) // A short file is fine, and a failure comes again.
	charset, certain := f.detectEncoding(head)
	// An object is fetched once, since the survey and each scan would otherwise pay a round trip for every unit.
	if compressed || charset != nil || in.Info().Remote() {
		if f.decoded, err = spools.keep(decode(raw, charset)); err != nil {
			return err
		}
	}
	reading.End()
	text := f.textOf(in)
	err = f.survey(ctx, text, unitBytes)
	if at := new(fault); certain || !errors.As(err, &at) || at.err != errNotUTF8 {
		return err
	}
	if damaged, readErr := mostlyUTF8(files.Section(ctx, text, 0, text.Info().Size)); damaged || readErr != nil {
		return err
	}
	if f.decoded, err = spools.keep(decode(files.Section(ctx, text, 0, text.Info().Size), charmap.Windows1252)); err != nil {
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

func unpack(in io.Reader) (r *bufio.Reader, compressed bool, err error) {
	r = bufio.NewReader(in)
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

// decode returns r in UTF-8, which it is already if charset is nil.
func decode(r io.Reader, charset encoding.Encoding) io.Reader {
	if charset == nil {
		return r
	}
	return transform.NewReader(r, transform.Chain(charset.NewDecoder(), noReplacement{}))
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
