package logqueue

import (
	"context"
	"log/slog"
)

const maxRecords = 1024 // rides out a reader's short pause

// Records is a queue in front of a logger.
type Records struct{ queue[func() error] }

// Logger returns a logger that never waits for next, and the queue between them.
func Logger(next *slog.Logger) (*slog.Logger, *Records) {
	q := &Records{}
	q.capacity, q.deliver = maxRecords, q.handleAll
	return slog.New(handler{next.Handler(), q}), q
}

func (q *Records) handleAll(records []func() error) {
	for _, handle := range records {
		if handle() != nil {
			q.dropped.Add(1)
		}
	}
}

type handler struct {
	slog.Handler
	queue *Records
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	r = r.Clone()
	h.queue.add(func() error { return h.Handler.Handle(context.WithoutCancel(ctx), r) })
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{h.Handler.WithAttrs(attrs), h.queue}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.queue}
}
