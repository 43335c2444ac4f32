package files

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// memo is what an object store has told one statement. A nil memo remembers nothing.
type memo struct {
	mu    sync.Mutex
	infos map[Object]Info
	// shallow and deep hold complete listings by their prefixes, with the keys in order.
	shallow, deep map[Object][]string
}

type memoKey struct{}

// Remembering returns a context within which an object store is asked nothing twice, and a listing
// answers for the objects in it. It suits the resolving of one statement's names.
func Remembering(ctx context.Context) context.Context {
	if memoOf(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, memoKey{}, new(memo))
}

func memoOf(ctx context.Context) *memo {
	m, _ := ctx.Value(memoKey{}).(*memo)
	return m
}

// Listed returns what a Remembering context has learned of an object, or zero.
func Listed(ctx context.Context, path string) (info Info) {
	if IsURL(path) {
		if o, err := parse(path); err == nil {
			info, _ = memoOf(ctx).info(o)
		}
	}
	return info
}

func (m *memo) info(o Object) (Info, bool) {
	if m == nil {
		return Info{}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	info, ok := m.infos[o]
	return info, ok
}

// noteInfo keeps the first version that is seen, so that a statement reads only one.
func (m *memo) noteInfo(o Object, info Info) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.infos == nil {
		m.infos = map[Object]Info{}
	}
	if _, ok := m.infos[o]; !ok {
		m.infos[o] = info
	}
}

// keys returns a listing that is known, or that follows from one.
func (m *memo) keys(prefix Object, deep bool) ([]string, bool) {
	if m == nil {
		return nil, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	isFolder := func(key string) bool { return key != prefix.Key && strings.HasSuffix(key, "/") }
	if keys, ok := m.shallow[prefix]; ok && (!deep || !slices.ContainsFunc(keys, isFolder)) {
		return keys, true
	}
	for n := len(prefix.Key); deep && n >= 0; n-- {
		if keys, ok := m.deep[Object{prefix.Bucket, prefix.Key[:n]}]; ok {
			start, _ := slices.BinarySearch(keys, prefix.Key)
			end := start
			for end < len(keys) && strings.HasPrefix(keys[end], prefix.Key) {
				end++
			}
			return keys[start:end], true
		}
	}
	return nil, false
}

func (m *memo) noteKeys(prefix Object, deep bool, keys []string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.deep == nil {
		m.shallow, m.deep = map[Object][]string{}, map[Object][]string{}
	}
	if slices.Sort(keys); deep {
		m.deep[prefix] = keys
	} else {
		m.shallow[prefix] = keys
	}
}

// list is the store's List, by way of the memo.
func (m *Mixed) list(ctx context.Context, prefix Object, deep bool, visit func(key string) error) error {
	memo := memoOf(ctx)
	keys, known := memo.keys(prefix, deep)
	if known {
		for _, key := range keys {
			if err := visit(key); err != nil {
				return err
			}
		}
		return nil
	}
	err := m.store.List(ctx, prefix, deep, func(key string, info Info) error {
		if keys = append(keys, key); !info.Dir {
			memo.noteInfo(Object{prefix.Bucket, key}, info)
		}
		return visit(key)
	})
	if err == nil {
		memo.noteKeys(prefix, deep, keys)
	}
	return err
}

// pageKeys is how many keys a store returns at a time.
const pageKeys = 1000

// statFolder reads a listing of one page to its end, since whoever asks about a folder goes on to list it.
func (m *Mixed) statFolder(ctx context.Context, folder Object) (Info, error) {
	found, errEnough := 0, errors.New("enough")
	err := m.list(ctx, folder, false, func(string) error {
		if found++; found == pageKeys {
			return errEnough
		}
		return nil
	})
	switch {
	case err != nil && err != errEnough:
		return Info{}, err
	case found == 0 && folder.Key != "":
		return Info{}, pgerror.New(pgerror.UndefinedFile, "there is no object or folder %q", Clean(folder.String()))
	}
	return Info{Dir: true}, nil
}

// below visits what follows dir in the keys that go on with start.
func (m *Mixed) below(ctx context.Context, dir, start string, deep bool, visit func(rest string) error) error {
	folder, err := m.locate(Join(dir, ""), false)
	if err != nil {
		return err
	}
	return m.list(ctx, Object{folder.Bucket, folder.Key + start}, deep, func(key string) error {
		return visit(strings.TrimPrefix(key, folder.Key))
	})
}

// List implements System. A prefix without keys is an empty folder.
func (m *Mixed) List(ctx context.Context, dir string) ([]Entry, error) {
	if !IsURL(dir) {
		return m.local.List(ctx, dir)
	}
	var entries []Entry
	err := m.below(ctx, dir, "", false, func(rest string) error {
		if name, isDir := strings.CutSuffix(rest, "/"); name != "" {
			entries = append(entries, Entry{name, isDir})
		}
		return nil
	})
	return inOrder(entries), err
}

func inOrder(entries []Entry) []Entry {
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries
}

// steps returns the entries that lead to a key. The last has no name if the key only marks a folder.
func steps(key string) []Entry {
	var entries []Entry
	for name := range strings.SplitSeq(key, "/") {
		entries = append(entries, Entry{name, true})
	}
	entries[len(entries)-1].Dir = false
	return entries
}

// walk is Walk by one listing, however many folders there are.
func (m *Mixed) walk(ctx context.Context, dir string, visit Visitor) error {
	return m.below(ctx, dir, "", true, func(rest string) error {
		way := steps(rest)
		if last := way[len(way)-1]; last.Name != "" && !slices.ContainsFunc(way, Entry.Hidden) {
			return visit(Join(dir, rest), last)
		}
		return nil
	})
}

// tree returns a lister that knows, from one listing, the folders in and below dir, as far as their paths go on with start.
func (m *Mixed) tree(ctx context.Context, dir, start string) (lister, error) {
	folders, seen := map[string][]Entry{}, map[string]bool{}
	err := m.below(ctx, dir, start, true, func(rest string) error {
		at := dir
		for _, e := range steps(rest) {
			if e.Name == "" {
				break
			}
			next := at + e.Name + "/"
			if !e.Dir || !seen[next] {
				folders[at] = append(folders[at], e)
			}
			if at = next; e.Dir {
				seen[next] = true
			}
		}
		return nil
	})
	return func(_ context.Context, dir string) ([]Entry, error) { return inOrder(folders[Join(dir, "")]), nil }, err
}
