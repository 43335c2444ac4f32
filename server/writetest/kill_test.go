package writetest

import (
	"flag"
	"math/rand/v2"
	"sync"
	"testing"
)

var rounds = flag.Int("rounds", 3, "how many times the tests of kills, faults and damage repeat")

func TestKill(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
	server := serve(t, dir)
	work := newWorkloads(connect(t, server.url))
	for round := 0; round < *rounds && !t.Failed(); round++ {
		// Every other round lets a load finish first.
		left, loaded := 1+random.IntN(60), round%2 == 1
		var mu sync.Mutex
		work.start(t, server.url, func(w *workload, err error) bool {
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				t.Errorf("%s: %v", w.name, err)
			}
			if loaded = loaded || w == &work.loads; loaded {
				left--
			}
			if left == 0 || err != nil {
				go server.kill()
			}
			return true
		})()
		server.kill()
		server = serve(t, dir)
		c := connect(t, server.url)
		work.settle(c)
		work.expectAcknowledged(c)
	}
}
