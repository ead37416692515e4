package sim

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stagger/stagger/internal/load"
)

const (
	// batch is how many members share a stream of random numbers. Streams
	// belong to batches and not to workers, so the number of cores cannot
	// change a result.
	batch = 256

	// maxRecordedSeconds bounds memory: each worker keeps a count for every
	// second, so a long simulation gets fewer workers.
	maxRecordedSeconds = 16 << 20
)

// An Experiment plays each member of a fleet on virtual time.
type Experiment struct {
	Members  int
	Duration time.Duration
	Seed     uint64
	// Play runs one member from time 0 and records it. It is called from
	// several goroutines, each with a source and a recorder of its own, and
	// returns as soon as the recorder is Stopped.
	Play func(member int, random *rand.PCG, recorder *Recorder)
}

// Measure plays the members on all cores, and tells progress the share done.
// The caller fills in the result's Strategy, Meaning and Floor.
func (e Experiment) Measure(ctx context.Context, progress func(done float64)) (Result, error) {
	batches := (e.Members + batch - 1) / batch
	seconds := int(e.Duration/time.Second) + 1
	recorders := make([]*Recorder, max(min(runtime.GOMAXPROCS(0), batches, maxRecordedSeconds/seconds), 1))
	var (
		workers     sync.WaitGroup
		taken, done atomic.Int64
	)
	for i := range recorders {
		workers.Go(func() {
			// One padded value, or two workers' hot fields could share a cache line.
			own := &struct {
				recorder Recorder
				random   rand.PCG
				_        [128]byte
			}{recorder: Recorder{Load: make(load.Series, seconds)}}
			recorders[i] = &own.recorder
			defer context.AfterFunc(ctx, func() { own.recorder.stopped.Store(true) })()
			for b := int(taken.Add(1)) - 1; b < batches; b = int(taken.Add(1)) - 1 {
				own.random.Seed(e.Seed, uint64(b))
				own.random.Seed(own.random.Uint64(), own.random.Uint64()) // neighbouring seeds give related streams
				for member := b * batch; member < min((b+1)*batch, e.Members); member++ {
					if ctx.Err() != nil {
						return
					}
					e.Play(member, &own.random, &own.recorder)
				}
				progress(float64(done.Add(1)) / float64(batches))
			}
		})
	}
	workers.Wait()
	for _, other := range recorders[1:] {
		recorders[0].merge(other)
	}
	return recorders[0].result(e.Duration), ctx.Err()
}

// Each measures the strategies in turn, each as an equal share of the progress.
func Each[S, R any](strategies []S, progress func(done float64), measure func(S, func(done float64)) (R, error)) ([]R, error) {
	results := make([]R, len(strategies))
	for i, s := range strategies {
		var err error
		results[i], err = measure(s, func(done float64) { progress((float64(i) + done) / float64(len(strategies))) })
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
