package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/function/libm"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const radiansPerDegree = math.Pi / 180

func init() {
	unary := func(name string, b body) { scalar(name, takes(types.Float8), types.Float8, b) }
	scalar("pi", nil, types.Float8, perRow(func(*call) (float64, error) { return math.Pi, nil })).infallible()
	unary("degrees", try1(func(x float64) (float64, error) { return checkedFloat(x/radiansPerDegree, math.IsInf(x, 0), x == 0) }))
	unary("radians", try1(func(x float64) (float64, error) { return checkedFloat(x*radiansPerDegree, math.IsInf(x, 0), x == 0) }))

	for name, f := range map[string]libm.Unary{"atan": libm.Atan, "sinh": libm.Sinh, "cosh": libm.Cosh, "tanh": libm.Tanh, "asinh": libm.Asinh} {
		unary(name, libmLoop(f, nil))
	}
	for name, f := range map[string]libm.Unary{
		"sin": libm.Sin, "cos": libm.Cos, "tan": libm.Tan, "asin": libm.Asin, "acos": libm.Acos, "acosh": libm.Acosh, "atanh": libm.Atanh,
	} {
		unary(name, libmLoop(f, inDomain))
	}
	unary("cot", libmLoop(libm.Tan, func(x, tangent float64) (float64, error) { return inDomain(x, 1/tangent) }))

	for name, f := range map[string]func(float64) float64{
		"sind":  func(x float64) float64 { sin, _ := sinCosDegrees(x); return sin },
		"cosd":  func(x float64) float64 { _, cos := sinCosDegrees(x); return cos },
		"tand":  func(x float64) float64 { return slopeRatio(sinCosDegrees(x)) },
		"cotd":  func(x float64) float64 { sin, cos := sinCosDegrees(x); return slopeRatio(cos, sin) },
		"asind": func(x float64) float64 { asin, _ := arcDegrees(math.Abs(x)); return math.Copysign(asin, x) },
		"acosd": acosDegrees,
	} {
		unary(name, try1(func(x float64) (float64, error) { return inDomain(x, f(x)) }))
	}
	unary("atand", floatLoop(func(x float64) float64 { return slopeDegrees(libm.Atan.Of(x)) }))
	scalar("atan2", takes(types.Float8, types.Float8), types.Float8, atan2Loop(func(angle float64) float64 { return angle }))
	scalar("atan2d", takes(types.Float8, types.Float8), types.Float8, atan2Loop(slopeDegrees))
}

// inDomain refuses an argument that gave NaN without being NaN.
func inDomain(x, result float64) (float64, error) {
	if math.IsNaN(result) && !math.IsNaN(x) {
		return 0, pgerror.New(pgerror.NumericValueOutOfRange, "input is out of range")
	}
	return result, nil
}

func atan2Loop(convert func(radians float64) float64) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		angles := out.Floats()
		libm.Atan2.Map(angles, args[0].Floats(), args[1].Floats())
		for i, angle := range angles {
			angles[i] = convert(angle)
		}
		return nil
	}, false)
}

// The functions of degrees are exact at 30, 45 and 60 degrees, by being scaled to their own results there.
var (
	sinOf30     = libm.Sin.Of(radians(30))
	versinOf60  = 1 - libm.Cos.Of(radians(60))
	asinOfHalf  = libm.Asin.Of(0.5)
	acosOfHalf  = libm.Acos.Of(0.5)
	atanOfUnity = libm.Atan.Of(1)
)

func radians(degrees float64) float64 { return degrees * radiansPerDegree }

func sinUpTo30(x float64) float64 { return libm.Sin.Of(radians(x)) / sinOf30 / 2 }
func cosUpTo60(x float64) float64 { return 1 - (1-libm.Cos.Of(radians(x)))/versinOf60/2 }

func sinCosDegrees(x float64) (sin, cos float64) {
	sinSign, cosSign := 1.0, 1.0
	if x = math.Mod(x, 360); x < 0 {
		x, sinSign = -x, -sinSign
	}
	if x > 180 {
		x, sinSign = 360-x, -sinSign
	}
	if x > 90 {
		x, cosSign = 180-x, -cosSign
	}
	switch {
	case x <= 30:
		sin, cos = sinUpTo30(x), cosUpTo60(x)
	case x <= 60:
		sin, cos = cosUpTo60(90-x), cosUpTo60(x)
	default:
		sin, cos = cosUpTo60(90-x), sinUpTo30(90-x)
	}
	return sinSign * sin, cosSign * cos
}

// slopeRatio divides, and gives no negative zero.
func slopeRatio(rise, run float64) float64 {
	if rise == 0 {
		return 0
	}
	return rise / run
}

func slopeDegrees(angle float64) float64 { return angle / atanOfUnity * 45 }

// arcDegrees takes an x that is not negative.
func arcDegrees(x float64) (asin, acos float64) {
	if x <= 0.5 {
		asin = float64(libm.Asin.Of(x) / asinOfHalf * 30)
		return asin, 90 - asin
	}
	acos = float64(libm.Acos.Of(x) / acosOfHalf * 60)
	return 90 - acos, acos
}

func acosDegrees(x float64) float64 {
	asin, acos := arcDegrees(math.Abs(x))
	if x < 0 {
		return 90 + asin
	}
	return acos
}
