// Command licenses prints the licences of all that the package in the current folder links: Go's
// own, each module's, and those of the C code within modules. It fails if a module has none.
package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// missing holds, under a module's path, the texts that it refers to and does not include.
//
//go:embed missing
var missing embed.FS

const preface = `Winnow links the software below, under these licences. The source code of each
module can be had with "go mod download MODULE@VERSION". The C library is the
system's own, and is not part of the program.
`

var (
	licenceName = regexp.MustCompile(`(?i)^(\w+[-_])?(licen[sc]es?|copying|copyright|notice|patents)([-_]\w+|\.(txt|md|postgresql))?$`)
	cComment    = regexp.MustCompile(`(?s)/\*.*?\*/`)
	grant       = regexp.MustCompile(`(?i)permission is hereby granted|permission to use|redistribution and use|licensed under|boost software license`)
)

// linkedPackage is what go list tells of a package.
type linkedPackage struct {
	Dir    string
	CFiles []string
	Module *struct {
		Path, Version, Dir string
		Main               bool
	}
}

// component is a module, or Go.
type component struct {
	path  string
	files fs.FS
	// folders holds those of the linked packages, with their parents, and whether each has C code.
	folders map[string]bool
}

func main() {
	if err := run(os.Stdout, "."); err != nil {
		fmt.Fprintln(os.Stderr, "licenses:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, pkg string) error {
	components, err := linkedBy(pkg)
	if err != nil {
		return err
	}
	report := bytes.NewBufferString(preface)
	rule := strings.Repeat("=", 79)
	for _, title := range slices.Sorted(maps.Keys(components)) {
		texts, err := components[title].licences()
		if err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		fmt.Fprintf(report, "\n%s\n%s\n%s\n", rule, title, rule)
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			fmt.Fprintf(report, "\n--- %s\n\n%s\n", name, strings.TrimRight(texts[name], "\n"))
		}
	}
	_, err = report.WriteTo(out)
	return err
}

func goTool(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}

// linkedBy returns the components under their names and versions.
func linkedBy(pkg string) (map[string]component, error) {
	root, err := goTool("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	components := map[string]component{
		"Go " + runtime.Version(): {path: "go", files: os.DirFS(strings.TrimSpace(string(root))), folders: map[string]bool{".": false}},
	}
	list, err := goTool("list", "-deps", "-json=Dir,CFiles,Module", pkg)
	if err != nil {
		return nil, err
	}
	for packages := json.NewDecoder(bytes.NewReader(list)); packages.More(); {
		var p linkedPackage
		if err := packages.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module == nil || p.Module.Main {
			continue
		}
		title := p.Module.Path + " " + p.Module.Version
		c, ok := components[title]
		if !ok {
			c = component{path: p.Module.Path, files: os.DirFS(p.Module.Dir), folders: map[string]bool{}}
			components[title] = c
		}
		folder, err := filepath.Rel(p.Module.Dir, p.Dir)
		if err != nil {
			return nil, err
		}
		for c.folders[folder] = len(p.CFiles) > 0; folder != "."; {
			folder = path.Dir(folder)
			if _, ok := c.folders[folder]; !ok {
				c.folders[folder] = false
			}
		}
	}
	return components, nil
}

// texts holds licences under the names of their files.
type texts map[string]string

func (c component) licences() (texts, error) {
	found := texts{}
	for _, folder := range slices.Sorted(maps.Keys(c.folders)) {
		entries, err := fs.ReadDir(c.files, folder)
		for _, e := range entries {
			if licenceName.MatchString(e.Name()) {
				err = errors.Join(err, found.addFiles(c.files, path.Join(folder, e.Name())))
			}
		}
		if c.folders[folder] {
			err = errors.Join(err, found.addComments(c.files, folder))
		}
		if err != nil {
			return nil, err
		}
	}
	supplied, err := fs.Sub(missing, "missing/"+c.path)
	if err == nil {
		err = found.addFiles(supplied, ".")
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case len(found) == 0:
		return nil, errors.New("found no licence")
	}
	return found, nil
}

func eachFile(files fs.FS, root string, visit func(name, text string)) error {
	return fs.WalkDir(files, root, func(name string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		visit(name, string(data))
		return err
	})
}

// addFiles adds a file, or all those of a folder.
func (t texts) addFiles(files fs.FS, root string) error {
	return eachFile(files, root, func(name, text string) { t[name] = text })
}

// addComments adds the licences that C files give in comments, since Go modules bundle libraries without their licence files.
func (t texts) addComments(files fs.FS, folder string) error {
	seen := map[string]bool{}
	return eachFile(files, folder, func(name, text string) {
		if ext := path.Ext(name); ext != ".c" && ext != ".h" {
			return
		}
		for _, comment := range cComment.FindAllString(text, -1) {
			if !seen[comment] && strings.Contains(strings.ToLower(comment), "copyright") && grant.MatchString(comment) {
				seen[comment] = true
				t[name] += comment + "\n"
			}
		}
	})
}
