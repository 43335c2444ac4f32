package catalog

// Renew moves a closed statement to another transaction, so that what was bound against it can run
// again. The caller takes the locks anew, and then makes sure that the catalog is still the same.
func (s *Statement) Renew(tx *Tx) {
	s.Close()
	s.tx = tx
}
