package strays

// IdleServers returns the UUIDs of the orphaned and duplicate servers, or nil while nothing is known.
// A server that runs a Node of this cluster is at work, and is left out.
func (s *Controller) IdleServers() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.found == nil {
		return nil
	}
	uuids := []string{}
	for uuid, orphan := range s.found {
		if orphan.kind == kindServer || orphan.kind == kindDuplicate {
			uuids = append(uuids, uuid)
		}
	}
	return uuids
}
