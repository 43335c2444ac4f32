package function

import (
	"iter"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// jsonText is a valid JSON value with no space around it. Both json and jsonb are held as text,
// and a part of either is one of the same type, so reading needs no tree and no copy.
type jsonText string

func trimJSON(s string) jsonText { return jsonText(strings.Trim(s, asciiSpace)) }

func (j jsonText) kind() jsonb.Kind {
	switch j[0] {
	case '{':
		return jsonb.Object
	case '[':
		return jsonb.Array
	case '"':
		return jsonb.String
	case 't', 'f':
		return jsonb.Bool
	case 'n':
		return jsonb.Null
	}
	return jsonb.Number
}

// cutJSON returns the value that comes first in s, past space and separators. It is empty at a closing bracket.
func cutJSON(s string) (value jsonText, rest string) {
	for s[0] <= ' ' || s[0] == ',' || s[0] == ':' {
		s = s[1:]
	}
	if s[0] != '"' && s[0] != '[' && s[0] != '{' {
		end := strings.IndexAny(s, ",]}"+asciiSpace)
		return jsonText(s[:end]), s[end:]
	}
	for i, depth := 0, 0; ; i++ {
		switch s[i] {
		case '"':
			for i++; s[i] != '"'; i++ {
				i += int(boolWord(s[i] == '\\'))
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return jsonText(s[:i+1]), s[i+1:]
		}
	}
}

// members yields an object's keys and values, or an array's elements with empty keys. A scalar has none.
func (j jsonText) members() iter.Seq2[jsonText, jsonText] {
	return func(yield func(key, value jsonText) bool) {
		if j.kind() < jsonb.Array {
			return
		}
		for rest := string(j[1:]); ; {
			var key, value jsonText
			if j[0] == '{' {
				key, rest = cutJSON(rest)
			}
			if value, rest = cutJSON(rest); value == "" || !yield(key, value) {
				return
			}
		}
	}
}

func (j jsonText) length() (n int64) {
	for range j.members() {
		n++
	}
	return n
}

// asText returns a string's contents, NULL for null or for no value, and anything else as it is.
func (j jsonText) asText() (types.Value, error) {
	switch {
	case j == "" || j.kind() == jsonb.Null:
		return types.Null, nil
	case j.kind() != jsonb.String:
		return types.TextValue(string(j)), nil
	case strings.IndexByte(string(j), '\\') < 0:
		return types.TextValue(string(j[1 : len(j)-1])), nil
	}
	parsed, err := jsonb.ParseJSON(string(j))
	return types.TextValue(parsed.Text), err
}

// asJSON returns j, or NULL for no value.
func (j jsonText) asJSON() (types.Value, error) {
	return types.Value{Bytes: string(j), Null: j == ""}, nil
}

func (j jsonText) isString(s string) bool {
	if j.kind() != jsonb.String {
		return false
	}
	contents, err := j.asText()
	return err == nil && contents.Bytes == s
}

// field returns an object's last value of that key. Like the methods that follow, it is empty if there is none.
func (j jsonText) field(name string) (found jsonText) {
	if j.kind() == jsonb.Object {
		for key, value := range j.members() {
			if key.isString(name) {
				found = value
			}
		}
	}
	return found
}

// element counts from 0, or backwards from -1.
func (j jsonText) element(n int64) jsonText {
	if j.kind() != jsonb.Array {
		return ""
	}
	if n < 0 {
		n += j.length()
	}
	for _, value := range j.members() {
		if n--; n == -1 {
			return value
		}
	}
	return ""
}

// pathIndex reads a step of a path as an index.
func pathIndex(step string) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimLeft(step, asciiSpace), 10, 32)
	return int(n), err == nil
}

func (j jsonText) follow(path []types.Value) jsonText {
	for _, step := range path {
		if j == "" || step.Null {
			return ""
		}
		if j.kind() == jsonb.Object {
			j = j.field(step.Bytes)
		} else if n, ok := pathIndex(step.Bytes); ok {
			j = j.element(int64(n))
		} else {
			return ""
		}
	}
	return j
}
