package types

import (
	_ "embed"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must work on a machine that has no database of them.

	"github.com/winnowdb/winnow/sql/pgerror"
)

// zoneNameList has the names in time/tzdata, which can neither list them nor ignore case.
//
//go:embed zone_names.txt
var zoneNameList string

// abbreviationList has PostgreSQL's default abbreviations: name and seconds east.
//
//go:embed zone_abbreviations.txt
var abbreviationList string

// namedZones maps lower-case names to functions that load the zone once.
var namedZones = sync.OnceValue(func() map[string]func() (*time.Location, error) {
	zones := map[string]func() (*time.Location, error){}
	for name := range strings.FieldsSeq(zoneNameList) {
		zones[strings.ToLower(name)] = sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })
	}
	return zones
})

var abbreviations = sync.OnceValue(func() map[string]*time.Location {
	zones := map[string]*time.Location{}
	for line := range strings.Lines(abbreviationList) {
		name, seconds, _ := strings.Cut(strings.TrimSpace(line), " ")
		offset, _ := strconv.Atoi(seconds)
		zones[name] = time.FixedZone(strings.ToUpper(name), offset)
	}
	return zones
})

// LoadZone returns the zone that SET TimeZone means by name: a number of hours east, an
// INTERVAL, a name of the IANA database, or a POSIX rule. Its String is what SHOW prints.
func LoadZone(name string) (*time.Location, error) {
	spec := name
	if hours, err := strconv.ParseFloat(trimSpace(name), 64); err == nil && math.Abs(hours) < maxZoneHours {
		spec = offsetRule(int64(hours * 3600))
	} else if quoted, ok := strings.CutPrefix(strings.ToLower(name), "interval"); ok {
		d, err := parseDuration(Interval, strings.Trim(quoted, " '"))
		if err == nil && d.Months == 0 && d.Days == 0 {
			spec = offsetRule(d.Micros / MicrosPerSecond)
		}
	}
	if zone := findZone(spec); zone != nil {
		return zone, nil
	}
	return nil, pgerror.New(pgerror.InvalidParameterValue, `invalid value for parameter "TimeZone": "%s"`, name)
}

// LookupZone returns the zone that AT TIME ZONE means by name, which may be an abbreviation.
func LookupZone(name string) (*time.Location, error) {
	if zone := abbreviations()[strings.ToLower(name)]; zone != nil {
		return zone, nil
	}
	if zone := findZone(name); zone != nil {
		return zone, nil
	}
	return nil, unknownZone(name)
}

func unknownZone(name string) error {
	return pgerror.New(pgerror.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

// offsetRule returns the POSIX rule for a fixed offset. POSIX counts westward.
func offsetRule(east int64) string {
	return "<" + string(AppendOffset(nil, east)) + ">" + string(AppendOffset(nil, -east))
}

// findZone returns the zone of an IANA name or a POSIX rule, or nil.
func findZone(name string) *time.Location {
	load := namedZones()[strings.ToLower(name)]
	if load == nil {
		return posixZone(strings.ToUpper(name))
	}
	zone, err := load()
	if err != nil {
		return nil
	}
	return zone
}

const maxZoneHours = 168

var posixRule = sync.OnceValue(func() *regexp.Regexp {
	const (
		offset = `[-+]?\d{1,3}(?::[0-5]?\d){0,2}`
		change = `,(?:J?\d{1,3}|M\d{1,2}\.[1-5]\.[0-6])(?:/` + offset + `)?`
	)
	return regexp.MustCompile(`^(<[^>]*>|[^-+,\d<>]*)(` + offset + `)(?:(<[^>]+>|[^-+,\d<>:]+)(` + offset + `)?(` + change + change + `)?)?$`)
})

func posixZone(name string) *time.Location {
	m := posixRule().FindStringSubmatch(name)
	if m == nil {
		return nil
	}
	standard, daylight := strings.Trim(m[1], "<>"), strings.Trim(m[3], "<>")
	rule := "<" + standard + ">" + m[2]
	if daylight != "" {
		rule += "<" + daylight + ">" + m[4] + m[5]
	}
	zone, err := time.LoadLocationFromTZData(name, zoneFile(rule))
	if err != nil {
		return nil
	}
	if abbreviation, _ := time.Unix(0, 0).In(zone).Zone(); abbreviation == unreadRule {
		return nil
	}
	return zone
}

// unreadRule is the abbreviation that shows in a zoneFile whose rule is invalid.
const unreadRule = ">"

// zoneFile returns a TZif file (RFC 8536) that has nothing but a POSIX rule, since package time reads rules only there.
func zoneFile(rule string) []byte {
	block := append([]byte("TZif2"), make([]byte, 15+4*4)...)
	block = binary.BigEndian.AppendUint32(block, 1)
	block = binary.BigEndian.AppendUint32(block, uint32(len(unreadRule)+1))
	block = append(block, "\x00\x00\x00\x00\x00\x00"+unreadRule+"\x00"...)
	return []byte(string(block) + string(block) + "\n" + rule + "\n")
}

// ZoneAt returns the abbreviation, and the offset in seconds east, that hold in zone at a finite instant.
func ZoneAt(zone *time.Location, ts int64) (abbreviation string, offset int64) {
	if zone == time.UTC {
		return "UTC", 0
	}
	seconds, _ := FloorDiv(ts, MicrosPerSecond)
	abbreviation, east := time.Unix(seconds+EpochUnixDays*SecondsPerDay, 0).In(zone).Zone()
	return abbreviation, int64(east)
}

// OffsetAt is ZoneAt's offset.
func OffsetAt(zone *time.Location, ts int64) int64 {
	_, offset := ZoneAt(zone, ts)
	return offset
}

// ToLocal returns what clocks in zone show at a finite instant. That may be a little out of range.
func ToLocal(zone *time.Location, ts int64) int64 { return ts + OffsetAt(zone, ts)*MicrosPerSecond }

// LocalOffset returns the offset that holds when clocks in zone show local. A time that
// they skip gets the offset from before the change; one that they show twice, that from after.
func LocalOffset(zone *time.Location, local int64) int64 {
	before, after := OffsetAt(zone, local-MicrosPerDay), OffsetAt(zone, local+MicrosPerDay)
	if before != after && OffsetAt(zone, local-after*MicrosPerSecond) == after {
		return after
	}
	return before
}

// FromLocal returns the instant at which clocks in zone show that date and time, if it is in range.
func FromLocal(zone *time.Location, date, micros int64) (int64, bool) {
	if date < MinDate-1 || date > EndTimestampDate {
		return 0, false
	}
	return JoinTimestamp(date, micros-LocalOffset(zone, date*MicrosPerDay+micros)*MicrosPerSecond)
}

// IsFixedZone reports whether zone's offset never changes.
func IsFixedZone(zone *time.Location) bool {
	start, end := time.Unix(0, 0).In(zone).ZoneBounds()
	return start.IsZero() && end.IsZero()
}

// ZoneNames returns the names of the IANA database.
func ZoneNames() []string { return strings.Fields(zoneNameList) }
