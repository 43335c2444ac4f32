package jsonb

import (
	"strings"
	"testing"
)

func TestCanonicalText(t *testing.T) {
	for text, want := range map[string]string{
		`{"bb":1,"c":2,"c":[ ]}`:   `{"c": [], "bb": 1}`,
		`[1.50e1,-0.0,12e-4]`:      `[15.0, 0.0, 0.0012]`,
		`"\u00e9\ud83d\ude00\/\t"`: `"é😀/\t"`,
	} {
		if v, err := Parse(text); err != nil || string(v.Append(nil)) != want {
			t.Errorf("%s: got %s, %v", text, v.Append(nil), err)
		}
	}
}

func TestJSONKeepsItsText(t *testing.T) {
	v, err := ParseJSON(` {"b": 1e2, "a": 0, "b": [1,  2] } `)
	if last, _ := v.Get("b"); err != nil || strings.Join(v.Keys, "") != "bab" || v.Elems[0].Text != "1e2" || last.Raw != "[1,  2]" {
		t.Errorf("got %+v, %v", v, err)
	}
}

func TestDepthIsBounded(t *testing.T) {
	if err := Validate(strings.Repeat("[", 1<<20)); err == nil || !strings.Contains(err.Error(), "depth") {
		t.Errorf("got %v", err)
	}
}
