package herd

import "time"

// What can be a herd.
const (
	// minClients is the smallest herd. Fewer clients can be moved by hand.
	minClients = 5
	// minBeats bursts set a period and then confirm it twice. A round period
	// leaves chance far fewer ways to fit, so one fewer will do.
	minBeats      = 4
	minRoundBeats = 3
	// maxPeriod takes in a weekly job, with some slack.
	maxPeriod = 8 * 24 * time.Hour
	// widestBurst tells a daily job, which is narrower, from the lunchtime rush.
	widestBurst = time.Hour
	// A burst may fill this part of its cycle. More is a swell. A series is
	// allowed twice as much, because rate() smears each burst over its range.
	logDuty    = 0.25
	seriesDuty = 0.5
	// minRise is the least that a burst of a series adds to its baseline. A
	// smooth series shows smaller ripples with certainty, but they harm nobody.
	minRise = 0.05
	// minFoldRise is the same for bursts that show only when many cycles are added
	// up. That also brings out the chance clumps of a spread fleet, which are a
	// few per cent of a busy baseline.
	minFoldRise = 0.15
	// In a log, a burst holds minCrowding times the load of other times at least.
	minCrowding = 1.25
)

// Finding bursts and linking them.
const (
	// Bins are up to 2^(levels-1) ticks long, and a window up to three bins,
	// which is about 25 minutes of a log.
	levels = 10
	// One window in a hundred or so reaches faintSurprise by chance. That lets
	// faint bursts through; it is their even spacing that has to convince.
	faintSurprise = 3.5
	// Chance reaches clearSurprise a few times in a day of seconds, and
	// strongSurprise never.
	clearSurprise  = 12
	strongSurprise = 50
	// A candidate ends after maxMisses beats in a row without a burst. A longer
	// break is bridged later, once the herd is known.
	maxMisses = 3
	// A candidate has a burst on minBeatsSeen of its beats. At half of a true
	// period, every other beat is empty.
	minBeatsSeen = 0.6
	// maxSkip bursts of other origin may lie between a candidate's first two.
	maxSkip = 8
)

// Ruling out chance.
const (
	// oddsAgainstChance is about 400 to 1. The bounds that it is compared with
	// are loose, so the true odds are longer.
	oddsAgainstChance = 6
	// A client often sends two or three requests at a time, which a cycle of few
	// tiles may not show. Where clients have names, timing assumes this, since the
	// search by client has already found the faint herds.
	namedClumping = 2.5
	// sampleBeats are enough to test a candidate by, and bound the cost of that.
	sampleBeats = 16
	// A cycle is cut into this many tiles at most. The search by client notes each
	// in one bit of a uint64. By timing, more keep a short burst from being diluted.
	clientTiles = 64
	timingTiles = 512
	// A beat has a burst if it reaches burstShare of the usual one. For a herd
	// of named clients, that share of the burst must also come back each time.
	burstShare = 0.25
	// A fold must add up minFoldBeats cycles, each sample capped at foldCap
	// deviations, so that no few large bursts can carry it. It must then reach
	// foldDeviations, which chance does in one of 10⁸ tries; a fold makes 10⁵.
	minFoldBeats   = 10
	foldCap        = 2.5
	foldDeviations = 5.7
	// The best fold is tried again at up to this multiple and fraction of its period.
	maxFoldRatio = 16
)

// Telling a herd from what else happens.
const (
	// A burst over oversize times its neighbours is shared with something else,
	// such as a restart. The herd is credited only with its usual part.
	oversize = 1.5
	// Runs whose periods differ by less than samePeriod may be one herd. A
	// sleeping device's clock errs by up to 1 %, either way.
	samePeriod = 0.02
	// Bursts that miss their beats by more than this part of the period are looked
	// for one by one. A timer keeps far closer, but a polled sensor does not.
	wander = 0.025
	// Under minClients that make fewSendersShare of the bursts are no herd, unless
	// they also carry proxyShare of all other traffic. Those are proxies.
	fewSendersShare = 0.8
	proxyShare      = 0.95
	// Series that spike at different times are a spread fleet if they keep minFill
	// of the cycle busy. Fewer leave a graph of spikes, each a herd of its own.
	minFill = 0.5
	// A spike rises to spikeRise times the load on both its sides, and
	// spikeLead times further above it than the busiest twentieth of that load.
	spikeRise = 1.5
	spikeLead = 5
	// It also reaches spikeShare of the highest peak, and in a log minSpikePeak
	// requests a second and minSpikeSize in all. Less is not worth a report.
	spikeShare   = 0.25
	minSpikePeak = 10
	minSpikeSize = 50
	// cronDelay is how long after its minute a scheduled job may start.
	cronDelay = 15 * time.Second
)

// A series is searched as if it were counts with this mean, and so with a
// deviation of four. Whole numbers then resolve a quarter of a deviation.
const seriesMean = 16

// These bound the time and memory that any input can take.
const (
	maxPasses         = 10 // each takes out one of the herds that run at the same time
	candidatesPerPass = 200
	maxHerds          = 200 // a request's herd is noted in one byte
	maxSpikes         = 10
	maxFleets         = 3
	fleetSample       = 3_000  // clients; a fleet of the least size, 1 %, has 30 among them
	groupSample       = 10_000 // requests; shares are then right to about 1 %
	curvePoints       = 5_000  // several for each column of a chart
)

// roundPeriods are those that people configure.
var roundPeriods = func() []time.Duration {
	const s, m, h = time.Second, time.Minute, time.Hour
	return []time.Duration{
		5 * s, 10 * s, 15 * s, 20 * s, 30 * s, m, 2 * m, 3 * m, 5 * m, 10 * m, 15 * m, 20 * m, 30 * m,
		h, 2 * h, 3 * h, 4 * h, 6 * h, 8 * h, 12 * h, 24 * h, 7 * 24 * h,
	}
}()
