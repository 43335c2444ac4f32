package expr

// Made counts the bytes of the strings, arrays and the like that compiled expressions make,
// so that their caller can give them fewer rows at a time.
type Made struct {
	possible bool
	bytes    int
}

// Bytes returns the count since the last call.
func (m *Made) Bytes() (n int) {
	n, m.bytes = m.bytes, 0
	return n
}

func (m *Made) orNil() *Made {
	if m.possible {
		return m
	}
	return nil
}

// Made returns the projection's counter, or nil if it makes no strings.
func (p *Projection) Made() *Made { return p.made.orNil() }

// Made returns the filter's counter, or nil if it makes no strings.
func (f *Filter) Made() *Made { return f.made.orNil() }
