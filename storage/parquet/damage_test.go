package parquet

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"strconv"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

// memoryFile is a file system in which every path names the same bytes.
type memoryFile struct {
	files.System
	data []byte
}

func (m memoryFile) Stat(context.Context, string) (files.Info, error) { return m.Info(), nil }
func (m memoryFile) Open(context.Context, string) (files.File, error) { return m, nil }
func (m memoryFile) Info() files.Info                                 { return files.Info{Size: int64(len(m.data))} }
func (m memoryFile) Close()                                           {}

func (m memoryFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	if copy(p, m.data[offset:]) < len(p) {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// exercise does all that a query can with a file, and returns the errors.
func exercise(data []byte) (errs []error) {
	var panicked error
	defer func() { errs = append(errs, panicked) }()
	defer pgerror.Recover(&panicked)
	ctx := context.Background()
	source, err := NewStore(memoryFile{data: data}).Open(ctx, []string{"t.parquet"})
	if err != nil {
		return []error{err}
	}
	for c := range source.Columns() {
		must(source.Statistics(ctx, []int{c}))
		r := source.NewReader([]int{c, c})
		for _, u := range must(unitsOf(source)) {
			u.Zone(c)
			errs = append(errs, exerciseUnit(r, u))
		}
		r.Close()
	}
	return errs
}

func exerciseUnit(r storage.Reader, u storage.Unit) error {
	if err := r.Open(context.Background(), u); err != nil {
		return err
	}
	must(r.Pages(0))
	for start := 0; start < u.Rows(); start += vector.BatchRows {
		n := min(vector.BatchRows, u.Rows()-start)
		for slot, rows := range [][]uint32{nil, {uint32(n - 1)}} {
			v, err := r.Read(slot, start, n, rows)
			if err != nil {
				return err
			}
			if v.Clone().Len != chosen(n, rows) {
				return pgerror.Internal("got %d rows", v.Len)
			}
			show(v.Type, v.Value(0))
			must(r.MayContain(0, []types.Value{v.Value(0)}))
		}
	}
	return nil
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func checkDamaged(t *testing.T, data []byte, what string) {
	before := allocated()
	for _, err := range exercise(data) {
		if err != nil && pgerror.From(err).Code == pgerror.InternalError {
			t.Fatalf("%s: %v\n%s", what, err, pgerror.From(err).Stack)
		}
	}
	if used := allocated() - before; used > 128<<20 {
		t.Fatalf("%s: %d MB were allocated", what, used>>20)
	}
}

// damage changes bytes at random, as many times as WINNOW_DAMAGE_ROUNDS says or else the usual number.
func damage(t *testing.T, data []byte, usual int, random *rand.Rand) {
	rounds, err := strconv.Atoi(os.Getenv("WINNOW_DAMAGE_ROUNDS"))
	if err != nil {
		rounds = usual
	}
	for range rounds {
		changed, at := bytes.Clone(data), random.IntN(len(data))
		changed[at] = []byte{0, 0xff, 0x7f, data[at] + 1, data[at] ^ 1<<random.IntN(8), byte(random.Uint32())}[random.IntN(6)]
		if random.IntN(20) == 0 {
			changed = append(changed[:at], data[min(at+random.IntN(100), len(data)):]...)
		}
		checkDamaged(t, changed, fmt.Sprintf("changed at byte %d", at))
	}
}

// withoutChecksums zeroes the pages' checksums, which would otherwise keep all damage from the decoders.
func withoutChecksums(data []byte) []byte {
	f := must(NewStore(memoryFile{data: data}).load(context.Background(), "", files.Info{}))
	in, c := &input{ctx: context.Background(), handle: memoryFile{data: bytes.Clone(data)}, file: f}, new(chunkReader)
	for group := range f.footer.RowGroups {
		for _, l := range f.leaves {
			check(c.open(in, group, l, l.typ))
			for c.nextAt < c.chunk.Pages.Offset+c.chunk.Pages.Length {
				header := data[c.nextAt:]
				if check(c.readHeader()); c.header.CRC == 0 {
					continue
				}
				// The checksum is the fourth of the fields, which are each a tag and a varint.
				for i, field := 1, 0; field < 4; i++ {
					last := header[i] < 0x80
					if field == 3 {
						header[i] &= 0x80
					}
					if last {
						i, field = i+1, field+1
					}
				}
			}
		}
	}
	return data
}

func TestDamagedFiles(t *testing.T) {
	for seed := range 24 {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		tab, options := randomTable(random, 70), variedOptions(seed, random)
		first := seed * 3 % len(generators)
		tab = table{tab.columns[first:min(first+3, len(generators))], tab.values[first:]}
		if options.RowGroupRows = 40; seed%3 == 0 {
			options.Codec = "none"
		}
		data := withoutChecksums(must(os.ReadFile(tab.write(filepath.Join(t.TempDir(), "t.parquet"), options))))
		for _, err := range exercise(data) {
			check(err)
		}
		damage(t, data, 200, random)
	}
}

func TestEveryByteOfANestedFile(t *testing.T) {
	data := withoutChecksums(nestedFile())
	for at, b := range data {
		for _, changed := range []byte{b + 1, ^b} {
			data[at] = changed
			checkDamaged(t, data, fmt.Sprintf("byte %d set to %d", at, changed))
		}
		data[at] = b
	}
}

func TestDamagedCorpus(t *testing.T) {
	for _, path := range corpusFiles(t) {
		if data := must(os.ReadFile(path)); len(data) < 20000 {
			t.Run(filepath.Base(path), func(t *testing.T) { damage(t, data, 200, rand.New(rand.NewPCG(1, 2))) })
		}
	}
}

func TestChecksumExposesDamage(t *testing.T) {
	path := table{}.with("s", types.Text, "a", "unmistakable", "z").write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{Codec: "none"})
	_, err := scan(open(save(t, bytes.Replace(must(os.ReadFile(path)), []byte("unmis"), []byte("Unmis"), 1))), 0)
	wantError(t, err, pgerror.DataCorrupted, "t.parquet", "row group 0", `column "s"`, "checksum")
}
