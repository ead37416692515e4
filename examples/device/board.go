package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/stagger/stagger/sleep"
)

// A board stands in for the hardware and the network.
type board struct {
	mac uint64
	rtc sleep.State // survives deep sleep

	now, woke time.Time
	synced    bool // NTP has answered
	downUntil time.Time
}

func newBoard() *board {
	powerOn := time.Date(2026, 6, 10, 22, 0, 0, 0, time.UTC)
	return &board{mac: 0x240AC4000110, now: powerOn, woke: powerOn, downUntil: powerOn.Add(3 * time.Minute)}
}

func (b *board) clock() sleep.Clock {
	clock := sleep.Clock{Awake: b.now.Sub(b.woke)}
	if b.synced {
		clock.Wall = b.now
	}
	return clock
}

func (b *board) fetch(what string) error {
	b.synced = true
	down := b.now.Before(b.downUntil)
	if down {
		what += ": failed"
	}
	b.print("fetch " + what)
	b.now = b.now.Add(2 * time.Second)
	if down {
		return errors.New("the upstream is down")
	}
	return nil
}

func (b *board) deepSleep(d time.Duration) {
	b.print("sleep " + d.Round(time.Second).String())
	b.now = b.now.Add(d - d/1000) // the sleep clock is 0.1 % fast
	b.woke = b.now
}

func (b *board) print(event string) { fmt.Println(b.now.Format(time.TimeOnly), event) }
