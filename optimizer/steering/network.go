package steering

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	hiddenUnits  = 24
	batchSize    = 32
	steps        = 500
	learningRate = 0.01
	weightDecay  = 1e-3
)

// network has one hidden layer of rectified units, and one output.
type network struct {
	// An input is clamped to the range seen in training, centred, and scaled to at most ±1.
	Low, High []float64
	// Weights holds, for each hidden unit, one for each input, its bias and its weight in the output; and then the output's bias.
	Weights []float64
}

func (n *network) wellFormed() bool {
	return n != nil && len(n.Low) == len(n.High) && len(n.Weights) == hiddenUnits*(len(n.Low)+2)+1
}

// unit returns the part of the weights, or of their gradient, that belongs to one hidden unit.
func (n *network) unit(all []float64, h int) (in []float64, out *float64) {
	width := len(n.Low) + 2
	return all[h*width : (h+1)*width-1], &all[(h+1)*width-1]
}

// scaled returns the inputs, and a 1 for the bias. Features are logarithms or flags, so a range far below 1 is noise and is not stretched.
func (n *network) scaled(input []float64) []float64 {
	x := make([]float64, len(input)+1)
	for i, v := range input {
		low, high := n.Low[i], n.High[i]
		x[i] = (2*min(max(v, low), high) - low - high) / max(high-low, 1)
	}
	x[len(input)] = 1
	return x
}

func (n *network) forward(x []float64, hidden *[hiddenUnits]float64) float64 {
	y := n.Weights[len(n.Weights)-1]
	for h := range hidden {
		in, out := n.unit(n.Weights, h)
		hidden[h] = max(0, floats.Dot(in, x))
		y += *out * hidden[h]
	}
	return y
}

// predict returns 0 for an input of another shape than the network was trained on.
func (n *network) predict(input []float64) float64 {
	if len(input) != len(n.Low) {
		return 0
	}
	return n.forward(n.scaled(input), new([hiddenUnits]float64))
}

// addGradient adds that of the squared error on one example.
func (n *network) addGradient(gradient, x []float64, target float64) {
	var hidden [hiddenUnits]float64
	miss := (n.forward(x, &hidden) - target) / batchSize
	gradient[len(gradient)-1] += miss
	for h, activation := range hidden {
		if activation > 0 {
			_, weight := n.unit(n.Weights, h)
			in, out := n.unit(gradient, h)
			floats.AddScaled(in, miss**weight, x)
			*out += miss * activation
		}
	}
}

func newNetwork(inputs [][]float64, random *rand.Rand) *network {
	n := &network{Low: slices.Clone(inputs[0]), High: slices.Clone(inputs[0])}
	for _, input := range inputs {
		for i, v := range input {
			n.Low[i], n.High[i] = min(n.Low[i], v), max(n.High[i], v)
		}
	}
	n.Weights = make([]float64, hiddenUnits*(len(n.Low)+2)+1)
	for i := range n.Weights {
		n.Weights[i] = random.NormFloat64() / math.Sqrt(float64(len(n.Low)+1))
	}
	return n
}

// fit trains a network by Adam, the same every time. It returns nil if there are no examples, they differ in shape, or ctx ends.
func fit(ctx context.Context, inputs [][]float64, targets []float64) *network {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	if len(inputs) == 0 || !floats.EqualLengths(inputs...) {
		return nil
	}
	random := rand.New(rand.NewPCG(1, 2))
	n := newNetwork(inputs, random)
	xs := make([][]float64, len(inputs))
	for i, input := range inputs {
		xs[i] = n.scaled(input)
	}
	gradient, mean, square := make([]float64, len(n.Weights)), make([]float64, len(n.Weights)), make([]float64, len(n.Weights))
	for step := 1.0; step <= steps; step++ {
		if ctx.Err() != nil {
			return nil
		}
		floats.ScaleTo(gradient, weightDecay, n.Weights)
		for range batchSize {
			i := random.IntN(len(xs))
			n.addGradient(gradient, xs[i], targets[i])
		}
		rate := learningRate * (1 - step/(steps+1)) * math.Sqrt(1-math.Pow(beta2, step)) / (1 - math.Pow(beta1, step))
		for i, g := range gradient {
			mean[i], square[i] = beta1*mean[i]+(1-beta1)*g, beta2*square[i]+(1-beta2)*g*g
			n.Weights[i] -= rate * mean[i] / (math.Sqrt(square[i]) + epsilon)
		}
	}
	return n
}
