package copyformat

import (
	"bytes"
	"fmt"
	"math/bits"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// charset is an encoding of one byte a character. A nil one is UTF-8.
type charset struct {
	name  string
	table *charmap.Charmap
}

// otherEncodings matches the rest of the names that PostgreSQL knows.
var otherEncodings = regexp.MustCompile(`^(latin\d+|win(dows)?\d*|iso8859\d+|euc\w+|koi8[ru]?|s(hift)?jis(2004)?|big5|gbk|gb18030|uhc|johab|muleinternal)$`)

func findCharset(option Option) (*charset, error) {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, option.Value)
	switch name {
	case "utf8", "unicode", "sqlascii":
		return nil, nil
	case "latin1", "iso88591":
		return &charset{"LATIN1", charmap.ISO8859_1}, nil
	case "win1252", "windows1252":
		return &charset{"WIN1252", charmap.Windows1252}, nil
	}
	if otherEncodings.MatchString(name) {
		return nil, pgerror.Unsupported("COPY with encoding %q", option.Value).WithHint("Use UTF8, LATIN1 or WIN1252.")
	}
	return nil, pgerror.New(pgerror.InvalidParameterValue, `argument to option "encoding" must be a valid encoding name`).At(option.Location)
}

// checkUTF8 returns as much of data as is valid, with an error if that is not all.
func checkUTF8(data []byte) ([]byte, error) {
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return data, nil
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			if promised := bits.LeadingZeros8(^data[at]); promised <= utf8.UTFMax {
				size = min(max(promised, 1), len(data)-at)
			}
			return data[:at], invalidBytes("UTF8", data[at:at+size])
		}
		at += size
	}
}

func invalidBytes(encoding string, b []byte) error {
	return pgerror.New(pgerror.CharacterNotInRepertoire, `invalid byte sequence for encoding "%s": %s`, encoding, hexBytes(b))
}

func untranslatable(b []byte, from, to string) error {
	return pgerror.New(pgerror.UntranslatableCharacter,
		`character with byte sequence %s in encoding "%s" has no equivalent in encoding "%s"`, hexBytes(b), from, to)
}

func hexBytes(b []byte) string { return fmt.Sprintf("% #x", b) }

// decode appends src as UTF-8, up to the first byte that is no character.
func (c *charset) decode(dst, src []byte) ([]byte, error) {
	for i, b := range src {
		if b-1 < utf8.RuneSelf-1 {
			dst = append(dst, b)
			continue
		}
		switch r := c.table.DecodeByte(b); r {
		case 0:
			return dst, invalidBytes(c.name, src[i:i+1])
		case utf8.RuneError:
			return dst, untranslatable(src[i:i+1], c.name, "UTF8")
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, nil
}

// encode rewrites the UTF-8 in data, which never grows.
func (c *charset) encode(data []byte) ([]byte, error) {
	out := data[:0]
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		b, ok := c.table.EncodeRune(r)
		if !ok {
			return nil, untranslatable(data[:size], "UTF8", c.name)
		}
		out, data = append(out, b), data[size:]
	}
	return out, nil
}
