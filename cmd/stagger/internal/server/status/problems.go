package status

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
	"github.com/stagger/stagger/internal/units"
	"github.com/stagger/stagger/proxy"
)

// What counts as a problem. deploy/alerts.yaml has the same shares.
const (
	mostUnanswered = 0.01
	mostOverdue    = 0.05 // some batteries are always flat
	manyRefused    = 20   // in a row

	// plentyLeft is the part of a limit above which a fast rate is no problem yet,
	// as it may be one burst.
	plentyLeft = 0.75
	// settled is how long after an outage's last error the callers count as served
	// again. While the outage lasts, the route's fault tells of it.
	settled = 10 * time.Second
)

// The next steps that several problems share.
const (
	saveQuota   = "Save calls with a longer ttl or a coarser round, or raise the limit if the upstream allows it."
	lowerLimit  = "Set limit below its quota, and look for others who use the same key or address."
	askUpstream = "Look at its own status, or tell those who run it."
)

// A Problem is one reason why the fleet is not all right.
type Problem struct {
	// Key tells it from other problems for as long as it lasts.
	Key string `json:"-"`

	Cause string    `json:"cause"`
	Since time.Time `json:"since"`          // if zero, the History fills it in
	Last  string    `json:"last,omitempty"` // the last error or status
	Next  string    `json:"next"`           // what to do
}

// String returns the problem as a paragraph.
func (p Problem) String() string {
	text := p.Cause + " Since " + p.Since.UTC().Format(time.DateTime) + " UTC."
	if p.Last != "" {
		text += " Last error: " + p.Last + "."
	}
	return text + " " + p.Next
}

// problemsOf judges a proxy by its state now, and by what it has counted since the
// samples, the oldest of which is first.
func problemsOf(now time.Time, s proxy.Status, samples []sample) (found []Problem) {
	base := samples[0]
	for _, u := range s.Upstreams {
		var paced, faulty, toldToWait bool
		var ofRoutes []Problem
		for _, totals := range s.Routes {
			if totals.Upstream != u.Name {
				continue
			}
			r := since(base.routes[totals.Path], totals)
			paced, faulty = paced || r.Paced > 0, faulty || r.Fault != nil
			if r.Fault != nil {
				toldToWait = toldToWait || r.Fault.PausedUntil.After(now)
				ofRoutes = append(ofRoutes, fault(now, r, u))
			} else if goesUnanswered(now, r) {
				ofRoutes = append(ofRoutes, unanswered(r))
			}
			ofRoutes = append(ofRoutes, lockedOut(totals, samples)...)
		}
		for _, l := range u.Limits {
			found = append(found, limitProblems(now, u.Name, l, paced, base)...)
		}
		found = append(found, ofRoutes...)
		if u.Paused > 0 && !toldToWait { // a route's fault says more
			found = append(found, paused(u))
		}
		if !faulty {
			found = append(found, upstreamProblems(u)...)
		}
	}
	if s.Store == "redis" && !s.StoreUp {
		found = append(found, Problem{
			Key: "redis", Cause: "Redis is not answering, so this replica is on its own.",
			Next: "Check Redis and the way to it; the log has the error.",
		})
	}
	if s.SaveError != "" {
		found = append(found, Problem{
			Key: "folder", Cause: "The state folder takes no more copies, so a restart would lose the new ones.", Last: s.SaveError,
			Next: "Free some room on its disk.",
		})
	}
	return found
}

func fault(now time.Time, r proxy.RouteStatus, u proxy.UpstreamStatus) Problem {
	f := r.Fault
	var cause, next string
	switch {
	case f.Slow:
		cause, next = "does not answer in time", "Check its load. If it is always this slow, raise timeout."
	case f.Status == 0:
		cause, next = "cannot be reached", "Check that it runs, and its url, DNS and certificate."
	case !f.PausedUntil.IsZero() || f.Status == http.StatusTooManyRequests:
		cause, next = "has asked for a pause", lowerLimit
	case f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden:
		cause, next = "refuses the credential", "Check the route's key, or the one that callers send."
	case f.Status >= http.StatusInternalServerError:
		cause, next = "is failing", askUpstream
	case f.Status >= http.StatusBadRequest:
		cause, next = "rejects every request", "Send one by hand, and check the route's url, path and key."
	case f.Status >= http.StatusMultipleChoices:
		cause, next = "redirects every request", "Send one by hand, and put the new address in url. It may be the same with https."
	default:
		cause, next = "sends answers that cannot be used", "Send a request by hand, and compare the answer with the route's settings."
	}
	cause = fmt.Sprintf("The upstream %s %s on %s.", u.Name, cause, r.Path)
	if left := min(f.PausedUntil.Sub(now), u.Paused); left > 0 { // it may have been lifted
		cause += " Calls resume in " + roughly(left.Seconds()) + "."
		next += " " + howToResume(u)
	}
	if r.Limited+r.Failed > 0 {
		cause += " " + unansweredShare(r)
	} else if r.Stale > 0 {
		cause += " Old copies are standing in."
	}
	return Problem{Key: "fault " + r.Path, Cause: cause, Since: f.Since, Last: f.Error, Next: next}
}

// goesUnanswered reports whether too many callers get errors. A lack of quota
// counts for as long as it is recent: it will come back unless someone acts.
func goesUnanswered(now time.Time, r proxy.RouteStatus) bool {
	most := mostUnanswered * float64(total(r))
	return float64(r.Limited) > most || float64(r.Limited+r.Failed) > most && now.Sub(r.Unanswered.At) < settled
}

func unanswered(r proxy.RouteStatus) Problem {
	next := "The access log shows which paths fail."
	switch {
	case r.Unanswered.Reason == "unfair":
		next = "The access log shows which caller asks too much."
	case r.Unanswered.Reason == "busy":
		next = "Raise concurrency, if the upstream can take it."
	case r.Limited > 0:
		next = saveQuota
	}
	return Problem{Key: "unanswered " + r.Path, Cause: unansweredShare(r), Last: r.Unanswered.Error, Next: next}
}

// lockedOut tells of a route that has lately served nobody and turned many away, as
// after a change of its token. Beside good requests, bad ones are no problem.
func lockedOut(totals proxy.RouteStatus, samples []sample) []Problem {
	for _, s := range samples {
		if r := since(s.routes[totals.Path], totals); r.Refused >= manyRefused && r.Refused == total(r) {
			return []Problem{{
				Key: "refused " + r.Path, Cause: fmt.Sprintf("The proxy has turned away the last %s to %s.", report.Counted(int64(r.Refused), "request"), r.Path),
				Next: "Check that callers send the route's token, and numbers where it rounds. The access log has each status.",
			}}
		}
	}
	return nil
}

func unansweredShare(r proxy.RouteStatus) string {
	var cause string
	if r.Limited > 0 {
		cause = ", " + report.Count(int64(r.Limited)) + " of them for lack of quota"
	}
	return fmt.Sprintf("%s of %s to %s got no answer%s.",
		report.Count(int64(r.Limited+r.Failed)), report.Counted(int64(total(r)), "request"), r.Path, cause)
}

// limitProblems returns what is wrong with a limit, if anything. paced says that
// refreshes are being put off to make it last, as the settings plan.
func limitProblems(now time.Time, upstream string, l proxy.LimitStatus, paced bool, base sample) []Problem {
	if l.Limit.Per <= time.Minute { // when so short a limit runs out, that is the queue at work
		return nil
	}
	name := fmt.Sprintf("limit %s of %s", units.Limit(l.Limit), upstream)
	switch runsOut := base.runsOut(now, upstream, l); {
	case l.Wait > 0:
		cause := fmt.Sprintf("The %s is used up. Calls resume in %s.", name, roughly(l.Wait.Seconds()))
		return []Problem{{Key: "spent " + name, Cause: cause, Next: saveQuota}}
	case !paced && runsOut > 0 && l.Remaining < plentyLeft*float64(l.Limit.Count):
		cause := fmt.Sprintf("At this rate the %s runs out in %s.", name, roughly(runsOut))
		return []Problem{{Key: "falling " + name, Cause: cause, Next: saveQuota}}
	}
	return nil
}

// paused tells of a pause that no route's fault does, such as one of a single path
// or one that another replica was told.
func paused(u proxy.UpstreamStatus) Problem {
	return Problem{
		Key:   "paused " + u.Name,
		Cause: fmt.Sprintf("The upstream %s has asked for a pause. Calls resume in %s.", u.Name, roughly(u.Paused.Seconds())),
		Next:  lowerLimit + " " + howToResume(u),
	}
}

func howToResume(u proxy.UpstreamStatus) string {
	return "To lift the pause now, POST to /resume?upstream=" + url.QueryEscape(u.Name) + " on this address, from the proxy's own machine."
}

// upstreamProblems returns what else closes an upstream although no route has a fault.
func upstreamProblems(u proxy.UpstreamStatus) (found []Problem) {
	if u.Failing {
		found = append(found, Problem{
			Key: "failing " + u.Name, Cause: fmt.Sprintf("The upstream %s is failing.", u.Name),
			Next: askUpstream,
		})
	}
	if u.NoShare {
		found = append(found, Problem{
			Key: "share " + u.Name, Cause: fmt.Sprintf("No calls go to %s: this replica has no share of its limit.", u.Name),
			Next: "It gets one when it reaches the store. Check Redis or the state folder.",
		})
	}
	return found
}

func deviceProblems(fleets []devices) (found []Problem) {
	for _, d := range fleets {
		if float64(d.Overdue) <= mostOverdue*float64(d.Seen) {
			continue
		}
		period := roughly(d.PeriodSeconds)
		found = append(found, Problem{
			Key:   "overdue " + period,
			Cause: fmt.Sprintf("Overdue: %s of %s with a wake every %s.", report.Count(d.Overdue), report.Counted(d.Seen, "device"), period),
			Next:  "Check that devices can reach the proxy. The access log shows which still come.",
		})
	}
	return found
}
