package logs

import "github.com/stagger/stagger/cmd/stagger/internal/traffic"

// An Input is what the files held: a log or series, never both.
type Input struct {
	Log     *traffic.Log
	Series  *traffic.SeriesSet
	Sources []Source
	Events  *Log

	Skipped      int // lines that could not be read
	FirstSkipped Line
	Notes        []string // what else the user should know, such as times without seconds
}

// Input returns all that was read.
func (r *Reader) Input() (*Input, error) {
	log, err := r.Log()
	if err != nil {
		return nil, err
	}
	b := traffic.NewBuilder()
	for _, e := range log.Events {
		b.Add(&traffic.Entry{Milli: e.Micro / 1000, Client: []byte(log.Clients.Name(int(e.Client))), Path: []byte(log.Path(e.Path))})
	}
	input := &Input{Events: log, Log: b.Log(), Sources: log.Sources, Skipped: log.Skipped, FirstSkipped: log.FirstSkipped}
	if log.NoSeconds {
		input.Notes = []string{"the times have no seconds, which makes any fleet look like a herd; export them with seconds"}
	}
	return input, nil
}
