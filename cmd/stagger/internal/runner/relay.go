package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A relay passes this process's signals to the running command. A signal that
// asks for an end also cancels the relay's context, with an [*Exit] as cause.
type relay struct {
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	running *group // nil between runs
}

// relaySignals catches signals for the rest of the process's life. Giving them
// back would cost a round trip between threads for each, just before the exit.
func relaySignals(ctx context.Context) (context.Context, *relay) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals := relayedSignals()
	r, caught := &relay{cancel: cancel}, make(chan os.Signal, len(signals))
	signal.Notify(caught, signals...)
	go func() {
		for sig := range caught {
			r.pass(sig.(syscall.Signal))
		}
	}()
	return ctx, r
}

func (r *relay) pass(sig syscall.Signal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if endsRun(sig) {
		r.stop(sig)
	}
	if r.running != nil {
		r.running.signal(sig)
	} else {
		signalWhileIdle(sig)
	}
}

func (r *relay) stop(sig syscall.Signal) {
	r.cancel(&Exit{Status: statusSignalled + int(sig), Quiet: true, reason: sig.String()})
}

// start holds the lock throughout, so a signal either prevents the command or
// reaches it.
func (r *relay) start(ctx context.Context, path string, argv []string) (g *group, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r.running, err = startGroup(path, argv)
	if errors.Is(err, fs.ErrNotExist) { // though path was there a moment ago
		err = errNoInterpreter
	}
	if err != nil {
		return nil, cannotStart(argv[0], err)
	}
	return r.running, nil
}

func (r *relay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running.close()
	r.running = nil
}

func endsRun(sig syscall.Signal) bool {
	return sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP || sig == syscall.SIGQUIT
}
