package cloud

// AtHand returns the collection as last listed, however old, at no cloud call. It is nil before the first list.
func (c *Catalogue[T]) AtHand() map[string]*T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items
}
