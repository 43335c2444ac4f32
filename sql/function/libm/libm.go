// Package libm applies the C library's mathematical functions to slices of floats.
// PostgreSQL uses the same, and Go's own often differ from them in the last digit.
package libm

/*
#cgo LDFLAGS: -lm
#cgo noescape map1
#cgo nocallback map1
#cgo noescape map2
#cgo nocallback map2
#include <math.h>

// In the order of the constants in Go.
static double (*const unary[])(double) = {
	exp, log, log10, cbrt, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh,
};
static double (*const binary[])(double, double) = {pow, atan2};

static void map1(int f, double *out, const double *x, long n) {
	for (long i = 0; i < n; i++) out[i] = unary[f](x[i]);
}

static void map2(int f, double *out, const double *x, const double *y, long n) {
	for (long i = 0; i < n; i++) out[i] = binary[f](x[i], y[i]);
}
*/
import "C"

import "unsafe"

// Unary is a function of one argument.
type Unary int

// The functions of one argument.
const (
	Exp Unary = iota
	Log
	Log10
	Cbrt
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Tanh
	Asinh
	Acosh
	Atanh
)

// Binary is a function of two arguments.
type Binary int

// The functions of two arguments.
const (
	Pow Binary = iota
	Atan2
)

func doubles(s []float64) *C.double { return (*C.double)(unsafe.SliceData(s)) }

// Map sets each out[i] to f(x[i]), in one call to C.
func (f Unary) Map(out, x []float64) {
	C.map1(C.int(f), doubles(out), doubles(x[:len(out)]), C.long(len(out)))
}

// Of returns f(x).
func (f Unary) Of(x float64) float64 {
	one := []float64{x}
	f.Map(one, one)
	return one[0]
}

// Map sets each out[i] to f(x[i], y[i]), in one call to C.
func (f Binary) Map(out, x, y []float64) {
	C.map2(C.int(f), doubles(out), doubles(x[:len(out)]), doubles(y[:len(out)]), C.long(len(out)))
}
