package function

import "testing"

func TestSampleDrawsAreEvenAndDependOnTheSeed(t *testing.T) {
	const rows = 100_000
	var first, second, both int64
	for id := range int64(rows) {
		a, b := sampleDraw(id, 0) < 0.1, sampleDraw(id, 1) < 0.1
		first, second, both = first+boolWord(a), second+boolWord(b), both+boolWord(a && b)
	}
	if min(first, second) < 9_500 || max(first, second) > 10_500 || both < 850 || both > 1_150 {
		t.Errorf("two samples of a tenth of %d rows have %d and %d, and %d in common", rows, first, second, both)
	}
}
