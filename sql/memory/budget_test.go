package memory

import (
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func TestUsersShareTheBudget(t *testing.T) {
	b := NewBudget(1000)
	first := b.Open()
	part := first.Part()
	if err := part.Reserve(300); err != nil || first.Room() != 700 {
		t.Fatalf("alone: room %d, %v", first.Room(), err)
	}
	second := b.Open()
	if first.Room() != 200 || second.Room() != 500 {
		t.Errorf("with two users: room %d and %d", first.Room(), second.Room())
	}
	if err := second.Reserve(701); err == nil || pgerror.From(err).Code != pgerror.OutOfMemory || b.Used() != 300 {
		t.Errorf("beyond the limit: %v, with %d used", err, b.Used())
	}
	part.Close()
	first.Close()
	first.Close()
	if b.Used() != 0 || second.Room() != 1000 {
		t.Errorf("after closing: %d used, room %d", b.Used(), second.Room())
	}
}

func TestRoomLeavesOthersSomeToSpillWith(t *testing.T) {
	b := NewBudget(1000)
	first, second := b.Open(), b.Open()
	for _, step := range []struct{ more, room int64 }{{0, 500}, {400, 400}, {400, 100}} {
		if err := first.Reserve(step.more); err != nil || second.Room() != step.room {
			t.Fatalf("with %d used, the room is %d (%v), want %d", b.Used(), second.Room(), err, step.room)
		}
	}
}
