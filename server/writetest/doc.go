// Package writetest tests writes as clients see them: sessions that race over the wire, COPY,
// and the real program killed in mid-work. What one session sees is in testdata/logic.
package writetest
