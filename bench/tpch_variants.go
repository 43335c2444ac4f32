package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// The domains of TPC-H's substitution parameters.
var (
	regions = []string{"AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"}
	// The nations of each region.
	nationsIn = [][]string{
		{"ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE"},
		{"ARGENTINA", "BRAZIL", "CANADA", "PERU", "UNITED STATES"},
		{"CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM"},
		{"FRANCE", "GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM"},
		{"EGYPT", "IRAN", "IRAQ", "JORDAN", "SAUDI ARABIA"},
	}
	nations        = slices.Concat(nationsIn...)
	segments       = strings.Fields("AUTOMOBILE BUILDING FURNITURE HOUSEHOLD MACHINERY")
	shipModes      = []string{"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}
	grades         = strings.Fields("ECONOMY LARGE MEDIUM PROMO SMALL STANDARD")
	finishes       = strings.Fields("ANODIZED BRUSHED BURNISHED PLATED POLISHED")
	metals         = strings.Fields("BRASS COPPER NICKEL STEEL TIN")
	containerSizes = strings.Fields("JUMBO LG MED SM WRAP")
	containers     = strings.Fields("BAG BOX CAN CASE DRUM JAR PACK PKG")
	adjectives     = strings.Fields("express pending special unusual")
	nouns          = strings.Fields("accounts deposits packages requests")
	colors         = strings.Fields(`
		almond antique aquamarine azure beige bisque black blanched blue blush brown burlywood burnished
		chartreuse chiffon chocolate coral cornflower cornsilk cream cyan dark deep dim dodger drab firebrick
		floral forest frosted gainsboro ghost goldenrod green grey honeydew hot indian ivory khaki lace lavender
		lawn lemon light lime linen magenta maroon medium metallic midnight mint misty moccasin navajo navy
		olive orange orchid pale papaya peach peru pink plum powder puff purple red rose rosy royal saddle
		salmon sandy seashell sienna sky slate smoke snow spring steel tan thistle tomato turquoise violet wheat
		white yellow`)
)

// substitute replaces old texts by new ones, given in pairs, in one pass. Each old text must occur.
func substitute(sql string, pairs []string) (string, error) {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(sql, pairs[i]) {
			return "", fmt.Errorf("the text lacks the substitution value %s", pairs[i])
		}
	}
	return strings.NewReplacer(pairs...).Replace(sql), nil
}

// A draw picks the substitution values of one variant of one query.
type draw struct{ *rand.Rand }

func newDraw(seed uint64, number, variant int) draw {
	return draw{rand.New(rand.NewPCG(seed, uint64(variant)<<8|uint64(number)))}
}

// substitutions pairs each validation value of a query with a value drawn by the specification's rule.
func (d draw) substitutions(number int) []string {
	switch number {
	case 1:
		return []string{"'90'", d.number("'%d'", 60, 120)}
	case 2:
		return []string{"= 15", d.number("= %d", 1, 50), "BRASS", d.of(metals), "EUROPE", d.of(regions)}
	case 3:
		return []string{"BUILDING", d.of(segments), "1995-03-15", d.number("1995-03-%02d", 1, 31)}
	case 4:
		return []string{"1993-07-01", d.month(time.January, 58)}
	case 5:
		return []string{"ASIA", d.of(regions), "1994-01-01", d.year()}
	case 6:
		return []string{"1994-01-01", d.year(), "0.06", d.number("0.%02d", 2, 9), "< 24", d.number("< %d", 24, 25)}
	case 7:
		first, second := d.two(nations)
		return []string{"FRANCE", first, "GERMANY", second}
	case 8:
		region := d.IntN(len(regions))
		return []string{"BRAZIL", d.of(nationsIn[region]), "AMERICA", regions[region],
			"ECONOMY ANODIZED STEEL", d.of(grades, finishes, metals)}
	case 9:
		return []string{"green", d.of(colors)}
	case 10:
		return []string{"1993-10-01", d.month(time.February, 24)}
	case 11:
		return []string{"GERMANY", d.of(nations)}
	case 12:
		first, second := d.two(shipModes)
		return []string{"MAIL", first, "SHIP", second, "1994-01-01", d.year()}
	case 13:
		return []string{"special", d.of(adjectives), "requests", d.of(nouns)}
	case 14:
		return []string{"1995-09-01", d.month(time.January, 60)}
	case 15:
		return []string{"1996-01-01", d.month(time.January, 58)}
	case 16:
		return []string{"Brand#45", d.brand(), "MEDIUM POLISHED", d.of(grades, finishes),
			"49, 14, 23, 45, 19, 3, 36, 9", d.list("%d", 8, 1, 50)}
	case 17:
		return []string{"Brand#23", d.brand(), "MED BOX", d.of(containerSizes, containers)}
	case 18:
		return []string{"> 300", d.number("> %d", 312, 315)}
	case 19:
		const quantity = ">= %[1]d and l_quantity <= %[1]d +"
		return []string{"Brand#12", d.brand(), "Brand#23", d.brand(), "Brand#34", d.brand(),
			fmt.Sprintf(quantity, 1), d.number(quantity, 1, 10),
			fmt.Sprintf(quantity, 10), d.number(quantity, 10, 20),
			fmt.Sprintf(quantity, 20), d.number(quantity, 20, 30)}
	case 20:
		return []string{"forest", d.of(colors), "1994-01-01", d.year(), "CANADA", d.of(nations)}
	case 21:
		return []string{"SAUDI ARABIA", d.of(nations)}
	case 22:
		return []string{"'13', '31', '23', '29', '30', '18', '17'", d.list("'%d'", 7, 10, 34)}
	}
	return nil
}

// number formats an integer from low to high inclusive.
func (d draw) number(format string, low, high int) string {
	return fmt.Sprintf(format, low+d.IntN(high-low+1))
}

// list formats n different integers from low to high inclusive.
func (d draw) list(format string, n, low, high int) string {
	var items []string
	for _, i := range d.Perm(high - low + 1)[:n] {
		items = append(items, fmt.Sprintf(format, low+i))
	}
	return strings.Join(items, ", ")
}

// of joins one word from each domain.
func (d draw) of(domains ...[]string) string {
	var words []string
	for _, domain := range domains {
		words = append(words, domain[d.IntN(len(domain))])
	}
	return strings.Join(words, " ")
}

// two returns different values.
func (d draw) two(domain []string) (string, string) {
	order := d.Perm(len(domain))
	return domain[order[0]], domain[order[1]]
}

func (d draw) brand() string { return d.number("Brand#%d", 1, 5) + d.number("%d", 1, 5) }

func (d draw) year() string { return d.number("%d-01-01", 1993, 1997) }

// month returns the first day of one of n months that start at the given month of 1993.
func (d draw) month(first time.Month, n int) string {
	return time.Date(1993, first+time.Month(d.IntN(n)), 1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}
