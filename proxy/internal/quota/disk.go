package quota

import (
	"crypto/rand"
	"time"

	"github.com/stagger/stagger/proxy/internal/disk"
	"github.com/stagger/stagger/proxy/internal/ledger"
)

const recordKey = "quota"

// A diskStore keeps the record for the proxies of one machine, so they keep one
// limit between them, as when one starts before another has stopped.
type diskStore struct {
	file    *disk.Shared
	stamp   string
	written time.Time
}

type stampedRecord struct {
	Stamp  string        `json:"stamp"` // new with every write
	Record ledger.Record `json:"record"`
}

func (s *diskStore) read() (ledger.Record, ledger.Time, error) {
	var r stampedRecord
	err := s.file.Use(func(f *disk.File) (err error) {
		r, err = disk.Load[stampedRecord](f, recordKey)
		return err
	})
	s.stamp = r.Stamp
	return r.Record, ledger.Time(time.Now().UnixNano()), err
}

func (s *diskStore) replace(record ledger.Record) (replaced bool, err error) {
	err = s.file.Use(func(f *disk.File) error {
		old, err := disk.Load[stampedRecord](f, recordKey)
		if err != nil || old.Stamp != s.stamp {
			return err
		}
		err = disk.Store(f, recordKey, stampedRecord{rand.Text(), record})
		replaced, s.written = err == nil, s.file.Modified()
		return err
	})
	return replaced, err
}

// untouched may miss a write in the same instant as ours. But a replica that
// has company writes at every beat.
func (s *diskStore) untouched() bool { return s.file.Modified().Equal(s.written) }
