package status

import (
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/stagger/stagger/cmd/stagger/internal/report"
)

// Document returns the report for people.
func (r Report) Document() report.Document {
	doc := report.Document{Title: "The fleet is all right", Mood: report.Good, Refresh: 10 * time.Second}
	if !r.OK {
		doc.Title, doc.Mood = "The fleet needs attention: "+report.Counted(len(r.Details), "problem"), report.Bad
	}
	for _, problem := range r.Details {
		doc.Add(problem.notice(r.Time))
	}

	doc.Add(report.Heading("Quota"), r.quotaTable())
	doc.Add(report.Heading("Answers in the last "+roughly(r.RecentSeconds)), r.answerTable())
	if len(r.Devices) > 0 {
		table := report.Table{Header: []string{"waking every", "seen", "overdue"}}
		for _, d := range r.Devices {
			table.Rows = append(table.Rows, []string{roughly(d.PeriodSeconds), report.Count(d.Seen), report.Count(d.Overdue)})
		}
		doc.Add(report.Heading("Devices"), table)
	}
	doc.Add(r.chart())
	kept := map[string]string{"redis": " in this replica, and more may be in Redis", "disk": ", kept in the state folder", "memory": ", in memory only"}
	doc.Add(report.Text(fmt.Sprintf("Cached answers: %s%s. Memory in use: %s of %s. As of %s UTC.", report.Count(r.Cache.Copies), kept[r.Store],
		humanize.IBytes(uint64(r.Cache.Bytes)), humanize.IBytes(uint64(r.Cache.Size)), r.Time.Format(time.DateTime))))
	return doc
}

func (p Problem) notice(now time.Time) report.Notice {
	facts := []report.Fact{
		{Name: "Next step", Value: p.Next},
		{Name: "Since", Value: fmt.Sprintf("%s UTC, %s ago", p.Since.Format(time.DateTime), roughly(max(now.Sub(p.Since), 0).Seconds()))},
	}
	if p.Last != "" {
		facts = append(facts, report.Fact{Name: "Last error", Value: p.Last})
	}
	return report.Notice{Text: p.Cause, Facts: facts}
}

func (r Report) quotaTable() report.Table {
	table := report.Table{Header: []string{"upstream", "state", "limit", "left", "runs out"}}
	for _, u := range r.Upstreams {
		state := fmt.Sprintf("%d running, %d queued", u.Running, u.Queued)
		switch {
		case u.PausedSeconds > 0:
			state = "paused for " + roughly(u.PausedSeconds)
		case u.Failing:
			state = "failing"
		}
		if len(u.Limits) == 0 {
			table.Rows = append(table.Rows, []string{u.Name, state, "none", "", ""})
		}
		for _, l := range u.Limits {
			runsOut := "not at this rate"
			if l.WaitSeconds > 0 {
				runsOut = "now"
			} else if l.RunsOutSeconds > 0 {
				runsOut = "in " + roughly(l.RunsOutSeconds)
			}
			table.Rows = append(table.Rows, []string{u.Name, state, l.Limit, report.Count(int(l.Remaining)), runsOut})
			state = ""
		}
	}
	return table
}

func (r Report) answerTable() report.Table {
	table := report.Table{Header: []string{"route", "requests", "hit rate", "stand-ins", "unanswered", "median age", "age of 99 %"}}
	for _, route := range r.Routes {
		hitRate := ""
		if route.Requests > 0 {
			hitRate = strconv.FormatFloat(100*route.HitRate, 'f', 1, 64) + "%"
		}
		table.Rows = append(table.Rows, []string{
			route.Path, report.Count(int64(route.Requests)), hitRate, report.Count(int64(route.StandIns)), report.Count(int64(route.Unanswered)),
			route.ageOf(0.5), route.ageOf(0.99),
		})
	}
	return table
}

// ageOf returns the age that a share of the answers did not exceed.
func (r route) ageOf(share float64) string {
	var all, younger uint64
	for _, a := range r.Ages {
		all += a.Answers
	}
	for i, a := range r.Ages {
		younger += a.Answers
		switch {
		case younger == 0 || float64(younger) < share*float64(all):
		case i > 0 && a.UpToSeconds == 0:
			return "over " + roughly(r.Ages[i-1].UpToSeconds)
		default:
			return "up to " + roughly(a.UpToSeconds)
		}
	}
	return ""
}

func (r Report) chart() report.Chart {
	values := make(report.Samples, max(len(r.PerSecond), 1))
	for i, n := range r.PerSecond {
		values[i] = float64(n)
	}
	return report.Chart{Title: "Requests, with times in UTC", Unit: "a second", Values: values, Start: r.Time.Add(-time.Duration(len(values)) * time.Second)}
}
