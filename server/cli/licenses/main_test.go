package main

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"
)

func TestLicencesOfWhatIsLinked(t *testing.T) {
	const header = "/* Copyright A. Permission is hereby granted. */"
	files := fstest.MapFS{
		"LICENSE.txt": {}, "notice.go": {}, "notice_test.go": {}, "licenses/BSD.txt": {}, "unused/LICENSE": {}, "c/ZSTD_LICENSE": {},
		"c/a.c": {Data: []byte(header + "/* a remark */")}, "c/b.c": {Data: []byte(header)},
		"c/include/d.h": {Data: []byte("/* Copyright D.\n * Redistribution and use are permitted. */")},
	}
	found, err := component{path: "example.com/m", files: files, folders: map[string]bool{".": false, "c": true}}.licences()
	want := []string{"LICENSE.txt", "c/ZSTD_LICENSE", "c/a.c", "c/include/d.h", "licenses/BSD.txt"}
	if got := slices.Sorted(maps.Keys(found)); err != nil || !slices.Equal(got, want) || found["c/a.c"] != header+"\n" {
		t.Errorf("got %q, %v", found, err)
	}
	bare := component{path: "example.com/m", files: fstest.MapFS{"m.go": {}}, folders: map[string]bool{".": false}}
	if _, err := bare.licences(); err == nil {
		t.Error("a module without a licence passed")
	}
}
