package function

import (
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	bytea := takes(types.Bytea)
	md5Text := pure1(func(b []byte) string {
		sum := md5.Sum(b)
		return hex.EncodeToString(sum[:])
	})
	scalar("md5", takes(types.Text), types.Text, md5Text)
	scalar("md5", bytea, types.Text, md5Text)
	for name, newHash := range map[string]func() hash.Hash{
		"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	} {
		scalar(name, bytea, types.Bytea, pure1(func(b []byte) []byte {
			h := newHash()
			h.Write(b)
			return h.Sum(nil)
		}))
	}
	scalar("encode", takes(types.Bytea, types.Text), types.Text, try2(encodeBytes))
	scalar("decode", takes(types.Text, types.Text), types.Bytea, try2(decodeBytes))
	scalar("convert_from", takes(types.Bytea, types.Name), types.Text, try2(convertFrom)).stable()
	scalar("convert_to", takes(types.Text, types.Name), types.Bytea, try2(convertTo)).stable()
	scalar("bit_count", bytea, types.Int8, pure1(func(b []byte) (n int64) {
		for _, c := range b {
			n += int64(bits.OnesCount8(c))
		}
		return n
	}))
	scalar("get_byte", takes(types.Bytea, types.Int4), types.Int4, try2(bitField(8).get))
	scalar("get_bit", takes(types.Bytea, types.Int8), types.Int4, try2(bitField(1).get))
	scalar("set_byte", takes(types.Bytea, types.Int4, types.Int4), types.Bytea, try3(bitField(8).set))
	scalar("set_bit", takes(types.Bytea, types.Int8, types.Int4), types.Bytea, try3(bitField(1).set))
	scalar("gen_random_uuid", nil, types.UUID, env0(randomUUID)).volatile().infallible()
}

func randomUUID(Env) ([]byte, error) {
	id := make([]byte, 16)
	_, err := rand.Read(id)
	// Version 4, of the standard variant.
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	return id, err
}

// bitField is the width of the pieces that a bytea is taken to consist of, the lowest bits first.
type bitField int64

func (w bitField) mask() byte { return byte(1<<w - 1) }

func (w bitField) get(b []byte, n int64) (int64, error) {
	if count := 8 * int64(len(b)) / int64(w); n < 0 || n >= count {
		return 0, pgerror.New(pgerror.ArraySubscriptError, "index %d out of valid range, 0..%d", n, count-1)
	}
	bit := n * int64(w)
	return int64(b[bit/8] >> (bit % 8) & w.mask()), nil
}

func (w bitField) set(b []byte, n, value int64) ([]byte, error) {
	if _, err := w.get(b, n); err != nil {
		return nil, err
	}
	if w == 1 && value&^1 != 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "new bit must be 0 or 1")
	}
	b, bit := bytes.Clone(b), n*int64(w)
	b[bit/8] = b[bit/8]&^(w.mask()<<(bit%8)) | byte(value)<<(bit%8)
	return b, nil
}

func unknownBinaryFormat(format string) error {
	return pgerror.New(pgerror.InvalidParameterValue, `unrecognized encoding: "%s"`, format)
}

func encodeBytes(b []byte, format string) (out []byte, err error) {
	switch strings.ToLower(format) {
	case "hex":
		return hex.AppendEncode(nil, b), nil
	case "base64":
		// A line has 76 characters.
		const lineBytes = 57
		for ; len(b) >= lineBytes; b = b[lineBytes:] {
			out = append(base64.StdEncoding.AppendEncode(out, b[:lineBytes]), '\n')
		}
		return base64.StdEncoding.AppendEncode(out, b), nil
	case "escape":
		for _, c := range b {
			switch {
			case c == 0 || c >= utf8.RuneSelf:
				out = fmt.Appendf(out, `\%03o`, c)
			case c == '\\':
				out = append(out, c, c)
			default:
				out = append(out, c)
			}
		}
		return out, nil
	}
	return nil, unknownBinaryFormat(format)
}

func decodeBytes(s, format string) (types.Value, error) {
	switch strings.ToLower(format) {
	case "hex":
		return types.Parse(types.Bytea, `\x`+s, nil)
	case "base64":
		return decodeBase64(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(" \t\n\r", r) }), ""))
	case "escape":
		if strings.HasPrefix(s, `\x`) {
			return types.Null, pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		return types.Parse(types.Bytea, s, nil)
	}
	return types.Null, unknownBinaryFormat(format)
}

func decodeBase64(s string) (types.Value, error) {
	b, err := base64.StdEncoding.DecodeString(s)
	if err == nil {
		return types.TextValue(string(b)), nil
	}
	for _, r := range s {
		if !isASCIILetter(r) && !isASCIIDigit(r) && !strings.ContainsRune("+/=", r) {
			return types.Null, pgerror.New(pgerror.InvalidParameterValue, `invalid symbol "%c" found while decoding base64 sequence`, r)
		}
	}
	return types.Null, pgerror.New(pgerror.InvalidParameterValue, "invalid base64 end sequence").
		WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
}

// isLatin1 tells LATIN1 from the encodings that are the server's own.
func isLatin1(encoding string) (bool, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(encoding)) {
	case "UTF8", "UNICODE", "SQLASCII":
		return false, nil
	case "LATIN1", "ISO88591":
		return true, nil
	}
	return false, pgerror.Unsupported(`encoding "%s"`, encoding)
}

func convertFrom(b []byte, encoding string) ([]byte, error) {
	latin1, err := isLatin1(encoding)
	if err != nil {
		return nil, err
	}
	out := make([]byte, 0, len(b))
	for len(b) > 0 {
		r, size := rune(b[0]), 1
		if !latin1 {
			r, size = utf8.DecodeRune(b)
		}
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, pgerror.New(pgerror.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, b[0])
		}
		out, b = utf8.AppendRune(out, r), b[size:]
	}
	return out, nil
}

func convertTo(s, encoding string) ([]byte, error) {
	if latin1, err := isLatin1(encoding); !latin1 {
		return []byte(s), err
	}
	out := make([]byte, 0, len(s))
	for _, r := range s {
		if r > 0xff {
			return nil, pgerror.New(pgerror.UntranslatableCharacter,
				`character with byte sequence % #x in encoding "UTF8" has no equivalent in encoding "LATIN1"`, string(r))
		}
		out = append(out, byte(r))
	}
	return out, nil
}
