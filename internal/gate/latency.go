package gate

const (
	// firstSamples is how many answers give the first baseline. In a herd they are the
	// quickest of the first callers. With more, a queue would pass for the baseline; with
	// fewer, uneven work would pass for a queue.
	firstSamples = 12

	// memory is the number of answers over which the averages reach back. It is less than
	// firstLimit, so that they follow a change within one turn.
	memory = 16

	// Work is quick if it takes no more than quickFactor times the baseline. The factor
	// allows for noise, and is well below the doubling that a turn of growth can bring.
	quickFactor = 1.25

	// While quickShare of the work is quick, the server has no standing queue, which would
	// delay all of it. The mean cannot tell: uneven work moves it as much as a queue does.
	quickShare = 0.25
)

// A latency is what recent answers tell of a server. Its times are in seconds.
type latency struct {
	samples int

	// Moving averages, over the answers.
	mean     float64
	inFlight float64 // counted as the answers given while one was worked on, itself included
	slow     float64 // the share that is not quick

	baseline float64 // what work takes when it does not queue: the least that mean has been
}

// add records an answer, and reports whether it was quick.
func (l *latency) add(took, inFlight float64) (quick bool) {
	l.samples++
	weight := 1 / float64(min(l.samples, memory))
	l.mean += (took - l.mean) * weight
	l.inFlight += (inFlight - l.inFlight) * weight
	if l.samples <= firstSamples || l.mean < l.baseline {
		l.baseline = l.mean
	}
	quick = took <= quickFactor*l.baseline
	l.slow -= l.slow * weight
	if !quick {
		l.slow += weight
	}
	return quick
}

// restart has the next answers replace all that is known. Until then the old figures stand.
func (l *latency) restart() { l.samples = 0 }

// rate returns the answers a second while the server is at work. Before the first
// answer, work is taken to last a second.
func (l *latency) rate() float64 {
	if l.mean == 0 {
		return firstLimit
	}
	return l.inFlight / l.mean
}

func (l *latency) queueing() bool { return l.slow > 1-quickShare }

// noBetterThan reports whether under half as much is in flight as before, and yet the time
// has not come even half of the way down that a queue's would.
func (l *latency) noBetterThan(before latency) bool {
	return l.inFlight < before.inFlight/2 && l.mean > 0.75*before.mean
}
