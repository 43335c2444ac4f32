// Command sample writes a made-up year of a city's bike hire as Parquet files, for trying the server.
//
//	sample DIR
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

type station struct {
	ID       int32  `parquet:"id"`
	Name     string `parquet:"name"`
	District string `parquet:"district,dict"`
	Docks    int32  `parquet:"docks"`
}

type weather struct {
	Day     int32   `parquet:"day,date"`
	Celsius float64 `parquet:"celsius"`
	RainMM  float64 `parquet:"rain_mm"`
}

type trip struct {
	ID          int64  `parquet:"id,delta"`
	Started     int64  `parquet:"started,timestamp(microsecond:local),delta"`
	FromStation int32  `parquet:"from_station,dict"`
	ToStation   *int32 `parquet:"to_station,optional,dict"`
	Rider       string `parquet:"rider,dict"`
	Electric    bool   `parquet:"electric"`
	Minutes     int32  `parquet:"minutes,dict"`
	Fare        int32  `parquet:"fare,decimal(2:7),dict"`
}

const (
	year         = 2025
	rowGroupRows = 50_000
	day          = 24 * time.Hour
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: sample DIR")
		os.Exit(2)
	}
	if err := generate(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "sample:", err)
		os.Exit(1)
	}
}

func generate(dir string) error {
	random := rand.New(rand.NewPCG(year, 1))
	stations := makeStations(random)
	var days []weather
	var trips []trip
	for date := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() == year; date = date.Add(day) {
		today := makeWeather(random, date)
		days = append(days, today)
		trips = appendTrips(trips, random, date, today, len(stations))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := write(dir, "stations", stations); err != nil {
		return err
	}
	if err := write(dir, "weather", days); err != nil {
		return err
	}
	return write(dir, "trips", trips)
}

func write[Row any](dir, table string, rows []Row) error {
	path := filepath.Join(dir, table+".parquet")
	fmt.Printf("%s: %d rows\n", path, len(rows))
	return parquet.WriteFile(path, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowGroupRows))
}

func makeStations(random *rand.Rand) []station {
	var stations []station
	for _, place := range []string{"Station", "Market", "Square", "Park", "Bridge", "Library", "School", "Gate"} {
		for _, district := range []string{"Old Town", "Harbour", "University", "Riverside", "Millfield", "North Hill"} {
			stations = append(stations, station{int32(len(stations) + 1), district + " " + place, district, 12 + 4*random.Int32N(8)})
		}
	}
	return stations
}

func makeWeather(random *rand.Rand, date time.Time) weather {
	celsius := 12 - 11*math.Cos(2*math.Pi*float64(date.YearDay()-20)/365) + 3*random.NormFloat64()
	rain := max(6*random.NormFloat64()-2, 0)
	return weather{int32(date.Unix() / int64(day.Seconds())), tenths(celsius), tenths(rain)}
}

// tenths rounds by way of an integer, which has no negative zero.
func tenths(x float64) float64 { return float64(int(math.Round(10*x))) / 10 }

// appendTrips adds a day's trips in order of time. Warm, dry days have more; members commute, and visitors dawdle.
func appendTrips(trips []trip, random *rand.Rand, date time.Time, today weather, stations int) []trip {
	weekend := date.Weekday() == time.Saturday || date.Weekday() == time.Sunday
	starts := make([]time.Duration, int((1500+140*max(today.Celsius, 0))/(1+today.RainMM/10)))
	for i := range starts {
		hour := 14 + 4*random.NormFloat64()
		if !weekend && random.IntN(5) < 3 {
			hour = 8 + 9.5*float64(random.IntN(2)) + random.NormFloat64()
		}
		starts[i] = time.Duration(math.Mod(hour+24, 24)*3600) * time.Second
	}
	slices.Sort(starts)
	anyStation := func() int32 { return 1 + int32(float64(stations)*math.Pow(random.Float64(), 1.6)) }
	for _, start := range starts {
		t := trip{ID: int64(len(trips) + 1), Started: date.Add(start).UnixMicro(), FromStation: anyStation(), Electric: random.IntN(3) == 0}
		usual, unlock, perMinute := 11.0, int32(0), int32(5)
		if t.Rider = "member"; random.IntN(6) == 0 || weekend && random.IntN(3) == 0 {
			t.Rider, usual, unlock, perMinute = "visitor", 24, 100, 15
		}
		if t.Electric {
			perMinute += 10
		}
		t.Minutes = 1 + int32(usual*math.Exp(0.6*random.NormFloat64()))
		t.Fare = unlock + perMinute*t.Minutes
		// A few bikes are left outside any station.
		if random.IntN(100) > 0 {
			t.ToStation = new(anyStation())
		}
		trips = append(trips, t)
	}
	return trips
}
