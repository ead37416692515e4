// Package process supervises a command and all that it starts: signals, the
// terminal, timeouts and exit statuses.
package process

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A Supervisor runs a command, one run at a time, and passes this process's
// signals to it.
type Supervisor struct {
	command Command
	cancel  context.CancelCauseFunc

	mu      sync.Mutex
	running *group // nil between runs
}

// Supervise checks that the command exists. The context that it returns ends, with
// an [*Exit] as cause, on a signal that asks for an end.
//
// It catches signals for the rest of the process's life. Giving them back would
// cost a round trip between threads for each, just before the exit.
func Supervise(ctx context.Context, c Command) (context.Context, *Supervisor, error) {
	if _, err := findCommand(c.Argv[0]); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	signals := relayedSignals()
	s, caught := &Supervisor{command: c, cancel: cancel}, make(chan os.Signal, len(signals))
	signal.Notify(caught, signals...)
	go func() {
		for sig := range caught {
			s.pass(sig.(syscall.Signal))
		}
	}()
	return ctx, s, nil
}

// DieIfInterrupted ends this process by SIGINT, as shells expect, if Ctrl-C at a
// terminal caused the outcome. Call it last, with the context from [Supervise].
func DieIfInterrupted(ctx context.Context, outcome error) {
	if exit, ok := errors.AsType[*Exit](outcome); ok && ctx.Err() != nil && exit.Status == statusInterrupted {
		dieOfCtrlC()
	}
}

func (s *Supervisor) pass(sig syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if endsRun(sig) {
		s.stop(sig)
	}
	if s.running != nil {
		s.running.signal(sig)
	} else {
		signalWhileIdle(sig)
	}
}

func (s *Supervisor) stop(sig syscall.Signal) {
	s.cancel(&Exit{Status: statusSignalled + int(sig), Quiet: true, reason: sig.String()})
}

// start holds the lock throughout, so a signal either prevents the command or
// reaches it.
func (s *Supervisor) start(ctx context.Context, path string, argv []string) (g *group, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.running, err = startGroup(path, argv)
	if errors.Is(err, fs.ErrNotExist) { // path exists, so what is missing is named in it
		err = errNoInterpreter
	}
	if err != nil {
		return nil, cannotStart(argv[0], err)
	}
	return s.running, nil
}

func (s *Supervisor) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running.close()
	s.running = nil
}

func endsRun(sig syscall.Signal) bool {
	return sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGHUP || sig == syscall.SIGQUIT
}
