package crontab

import (
	"cmp"
	"time"
)

// Find returns the jobs in files and folders. The zone is that of schedules that
// name none; if it is nil, that is local time for a host's and UTC for the rest.
func Find(zone *time.Location, paths ...string) (jobs []Job, err error) {
	r := Reader{HostZone: func() (*time.Location, error) { return cmp.Or(zone, time.Local), nil }, ClusterZone: cmp.Or(zone, time.UTC)}
	files, err := r.Read(paths...)
	for _, f := range files {
		for _, job := range f.Jobs {
			job.File = f.Name
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}

// Zone returns the zone whose clock the job follows.
func (j Job) Zone() *time.Location { return j.Times.Zone() }

// Starts returns the times at which the job is due, from from up to but not including to.
func (j Job) Starts(from, to time.Time) (starts []time.Time) {
	for t := j.Times.After(from.Add(-1)); !t.IsZero() && t.Before(to); t = j.Times.After(t) {
		starts = append(starts, t)
	}
	return starts
}
