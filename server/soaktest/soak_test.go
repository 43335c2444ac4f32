package soaktest

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/table"
)

var (
	duration    = flag.Duration("duration", 3*time.Second, "how long the clients work")
	connections = flag.Int("connections", 20, "how many clients there are")
	profiles    = flag.String("profiles", "", "a folder for a heap profile of each phase, to find what grows")
	seed        = flag.Uint64("seed", 1, "what the clients' choices follow from")
)

// The run is cut into phases. Between them the clients rest, still connected, and the process is measured.
const phases = 10

// cacheBytes is small, so that the caches are full before growth is looked for.
const cacheBytes = 12 << 20

// soak is what the clients share.
type soak struct {
	t      *testing.T
	server *servertest.Server
	// files is the folder of the Parquet files.
	files string

	mu sync.Mutex
	// outcomes counts, for each action, its successes and the failures that it is allowed.
	outcomes map[string]map[string]int
}

func (s *soak) count(action, outcome string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcomes[action] == nil {
		s.outcomes[action] = map[string]int{}
	}
	s.outcomes[action][outcome]++
}

// Write takes the errors that the server logs. They include the internal ones of clients that have gone.
func (s *soak) Write(line []byte) (int, error) {
	s.t.Errorf("the server logs %s", line)
	return len(line), nil
}

func TestSoak(t *testing.T) {
	s := &soak{t: t, files: t.TempDir(), outcomes: map[string]map[string]int{}}
	data := filepath.Join(t.TempDir(), "data")
	var err error
	s.server, err = servertest.Start(servertest.Options{
		AllowPaths: []string{s.files},
		Storage:    table.Options{Dir: data, CacheBytes: cacheBytes, Logger: s.logger()},
		Log:        s.logger(),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer s.server.Stop()
	clients := make([]*client, *connections)
	for id := range clients {
		clients[id] = &client{soak: s, id: id, ledger: ledger{amounts: make([]int, keptEvents)}, random: rand.New(rand.NewPCG(*seed, uint64(id)))}
		if err := clients[id].connect(t.Context()); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = clients[id].conn.Close(context.Background()) }()
	}
	// One pass through all actions, which nothing hinders, shows that each can succeed.
	for _, a := range slices.Concat([]action{{name: "set up", run: setUp}}, actions) {
		if err := a.run(t.Context(), clients[0]); err != nil {
			t.Fatalf("%s: %v", a.name, err)
		}
	}

	var readings []reading
	began := time.Now()
	for phase := 1; phase <= phases && !t.Failed(); phase++ {
		end := began.Add(*duration * time.Duration(phase) / phases)
		together(clients, func(c *client) {
			for time.Now().Before(end) && !t.Failed() {
				c.act()
			}
		})
		readings = append(readings, s.measure(data))
		s.profile(phase)
		t.Logf("after %v: %v", time.Since(began).Round(time.Second), readings[phase-1])
	}
	together(clients, func(c *client) { c.attempt(action{name: "last check", run: checkAll}, undisturbed) })
	for _, name := range slices.Sorted(maps.Keys(s.outcomes)) {
		t.Logf("%-20s %s", name, fmt.Sprint(s.outcomes[name])[len("map"):])
	}
	if !t.Failed() {
		checkGrowth(t, readings)
	}
}

func (s *soak) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelError}))
}

func together(clients []*client, work func(*client)) {
	var running sync.WaitGroup
	for _, c := range clients {
		running.Go(func() { work(c) })
	}
	running.Wait()
}
