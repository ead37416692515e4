package sleep

import (
	"encoding/binary"
	"time"
)

// A State is all that a planner remembers from one wake to the next. Keep it
// in memory that survives deep sleep but not a power cut, such as RTC memory.
//
// The zero value means a cold boot. So does a State that is damaged, or was
// written for another device, offset, intervals or hours.
type State [headerSize + MaxTasks*taskSize]byte

// The layout of a State, little-endian.
//
//	header: checksum (8), version (1), flags (1), drift (2), request (4), alarm (8), nap (8)
//	task:   slot (8), next (8), failures (31 bits), booting (1 bit), spare (4)
//
// The request is in milliseconds after the alarm. Only tasks that can run are
// stored, and the spare bytes of the first hold the field unchecked.
//
// Version 1 has zeros for booting and the spare bytes, and is read the same way.
const (
	headerSize = 32
	taskSize   = 24
	version    = 2

	bootingBit  = 1 << 31
	uncheckedAt = headerSize + 20
)

type flags uint8

const (
	hasSlept       flags = 1 << iota // this is no cold boot
	wallKnown                        // moments count from the Unix epoch
	_                                // version 1 may have set this
	driftLikely                      // one more measurement that agrees will put the drift to use
	driftInUse                       // sleeps are corrected for the drift; on trial unless driftLikely
	requestPending                   // a call to WakeIn still waits for its wake
	setMidWake                       // the drift was measured when the wall clock was set during a wake
)

func (f flags) has(flag flags) bool { return f&flag != 0 }

// unpacked is the content of a State.
type unpacked struct {
	flags     flags
	drift     drift         // of the sleep clock, as last measured
	unchecked ticks         // the sum of the naps since the true time was last seen
	request   moment        // of the wake that WakeIn asked for
	alarm     moment        // when the device should wake
	nap       time.Duration // how long it was told to sleep
	tasks     [MaxTasks]progress
}

// progress is where one task stands.
type progress struct {
	slot     moment // the next one
	next     moment // of the next fetch: slot, or a retry or run at boot before it
	failures uint32 // in a row
	booting  bool   // next is the run at boot or a retry of it, and keeps no hours
}

// load fills m from s, or leaves it alone if s is not one that p stored.
func (p *Planner) load(m *unpacked, s *State) {
	if s.word(0) != p.checksum(s) || s[8] == 0 || s[8] > version {
		return
	}
	m.flags, m.alarm, m.nap = flags(s[9]), moment(s.word(16)), time.Duration(s.word(24))
	m.drift, m.request = drift(s.word(8)>>16), m.alarm.add(time.Duration(s.word(8)>>32)*time.Millisecond)
	m.unchecked = ticks(min(binary.LittleEndian.Uint32(s[uncheckedAt:])+uint32(toTicks(m.nap)), maxTicks))
	for i := range p.count {
		at := headerSize + i*taskSize
		failures := uint32(s.word(at + 16))
		m.tasks[i] = progress{moment(s.word(at)), moment(s.word(at + 8)), failures &^ bootingBit, failures&bootingBit != 0}
	}
}

func (p *Planner) store(s *State, m *unpacked) {
	var request uint64
	if m.flags.has(requestPending) {
		request = uint64(max(m.request.sub(m.alarm), 0) / time.Millisecond)
	}
	s.setWord(8, version|uint64(m.flags)<<8|uint64(uint16(m.drift))<<16|request<<32)
	s.setWord(16, uint64(m.alarm))
	s.setWord(24, uint64(m.nap))
	for i := range p.count {
		at, task := headerSize+i*taskSize, &m.tasks[i]
		failures := uint64(task.failures)
		if task.booting {
			failures |= bootingBit
		}
		s.setWord(at, uint64(task.slot))
		s.setWord(at+8, uint64(task.next))
		s.setWord(at+16, failures)
	}
	binary.LittleEndian.PutUint32(s[uncheckedAt:], uint32(m.unchecked))
	s.setWord(0, p.checksum(s))
}

// checksum covers the settings and the part of s that is in use. Package crc32
// would move s to the heap.
func (p *Planner) checksum(s *State) uint64 {
	var sum uint64
	for at := 8; at < headerSize+p.count*taskSize; at += 8 {
		sum += mix(p.digest+uint64(at)*goldenStep, s.word(at))
	}
	return sum
}

func (s *State) word(at int) uint64 { return binary.LittleEndian.Uint64(s[at:]) }

func (s *State) setWord(at int, word uint64) { binary.LittleEndian.PutUint64(s[at:], word) }
