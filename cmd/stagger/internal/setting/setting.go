// Package setting lets a feature say which of its settings is at fault without
// knowing how the user gave it.
package setting

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Name identifies a setting.
type Name string

// The settings that features speak of.
const (
	Attempts  Name = "attempts"
	Base      Name = "base"
	By        Name = "by"
	Cap       Name = "cap"
	Capacity  Name = "capacity"
	Client    Name = "client"
	Clients   Name = "clients"
	Column    Name = "column"
	DateOrder Name = "date order"
	Devices   Name = "devices"
	Duration  Name = "duration"
	Interval  Name = "interval"
	Keys      Name = "keys"
	Machines  Name = "machines"
	Method    Name = "method"
	Outage    Name = "outage"
	Pattern   Name = "pattern"
	PerBudget Name = "per budget"
	Period    Name = "period"
	Quiet     Name = "quiet"
	Start     Name = "start"
	Strategy  Name = "strategy"
	Time      Name = "time"
	Together  Name = "together"
	Value     Name = "value"
	Weight    Name = "weight"
	Window    Name = "window"
)

type fault struct {
	error
	format string
	args   []any
}

func (f *fault) Unwrap() error { return f.error }

// Errorf is fmt.Errorf for a message that has Names among its arguments.
func Errorf(format string, args ...any) error {
	return &fault{fmt.Errorf(format, args...), format, args}
}

// Message returns the text of err, with each Name that was given to Errorf
// written as spell says.
func Message(err error, spell func(Name) string) string {
	f, ok := errors.AsType[*fault](err)
	if !ok {
		return err.Error()
	}
	args := slices.Clone(f.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Name:
			args[i] = spell(arg)
		case error:
			args[i] = errors.New(Message(arg, spell))
		}
	}
	return strings.Replace(err.Error(), f.Error(), fmt.Errorf(f.format, args...).Error(), 1)
}
