package cache

// Saved returns how many copies of this proxy's upstreams the state folder holds,
// or 0 if there is none. It lists them all. One that has expired counts until the
// next sweep, since only opening its file would tell.
func (c *Cache) Saved() (copies int) {
	s, ok := c.store.(*folderStore)
	if !ok {
		return 0
	}
	ours := s.ours()
	for first := range 256 {
		files, _ := fileNames(s.files.dirOf(byte(first))) // what cannot be listed cannot be served
		for _, file := range files {
			if t, isCopy := parseName(file); isCopy && ours[t.upstream] {
				copies++
			}
		}
	}
	return copies
}
