package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// AT TIME ZONE is the function timezone.
func init() {
	for _, zone := range takes(types.Text, types.Interval) {
		scalar("timezone", takes(zone, types.TimestampTZ), types.Timestamp, inGivenZone(func(c *call, zone *time.Location) (int64, error) {
			return instantToLocal(zone, c.int(1))
		}))
		scalar("timezone", takes(zone, types.Timestamp), types.TimestampTZ, inGivenZone(func(c *call, zone *time.Location) (int64, error) {
			return localToInstant(zone, c.int(1))
		}))
		scalar("timezone", takes(zone, types.TimeTZ), types.TimeTZ, inGivenZone(func(c *call, zone *time.Location) ([]byte, error) {
			offset := types.OffsetAt(zone, c.env.Style().Instant())
			micros := addToTime(types.DecodeZonedTime(c.bytes(1)).UTC(), offset*types.MicrosPerSecond)
			return types.ZonedTime{Micros: micros, Offset: offset}.Append(nil), nil
		})).stable()
	}
}

// inGivenZone is perRow for a function whose first argument is a zone's name or offset.
func inGivenZone[R cell](f func(*call, *time.Location) (R, error)) body {
	return stateful(func() Kernel {
		var last lastParsed[*time.Location]
		return rowKernel(func(c *call) (result R, err error) {
			parse := types.LookupZone
			if c.argType(0).OID == types.OIDInterval {
				parse = zoneOfDuration
			}
			zone, err := last.get(c.text(0), parse)
			if err != nil {
				return result, err
			}
			return f(c, zone)
		})
	}, true)
}

func zoneOfDuration(encoded string) (*time.Location, error) {
	d := types.DecodeDuration([]byte(encoded))
	if d.Months != 0 || d.Days != 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, `interval time zone "%s" must not include months or days`,
			types.AppendText(nil, types.Interval, types.TextValue(encoded), nil))
	}
	return time.FixedZone("", int(int32(d.Micros/types.MicrosPerSecond))), nil
}
