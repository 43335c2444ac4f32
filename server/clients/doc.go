// Package clients holds the tests that run real client programs, against Winnow and against a
// PostgreSQL 15 that they start themselves. They have the build tag "clients", and `make test-clients`
// runs them. Read harness_test.go first. packages.txt lists the Debian packages that they need.
// Those in cluster_test.go also need the tag "cluster", and `make test-cluster` runs them.
package clients
