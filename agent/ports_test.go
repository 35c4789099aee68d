package agent

import (
	"errors"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/internal/model"
)

type closerFunc func()

func (f closerFunc) Close() error { f(); return nil }

func TestAMasterPortIsHeldForAsLongAsItsGeneration(t *testing.T) {
	held := map[int]bool{}
	pool := portPool{log: slog.New(slog.DiscardHandler), hold: func(int) (int, io.Closer, error) {
		for number := 1; number <= 3; number++ {
			if !held[number] {
				held[number] = true
				return number, closerFunc(func() { delete(held, number) }), nil
			}
		}
		return 0, nil, errors.New("the range is used up")
	}}
	now := time.Now()
	first := pool.reconcile(now, model.PortOrders{}, nil, nil)

	// The order comes before the share that names the port.
	orders := model.PortOrders{Spent: []uint32{first[0].Token}}
	for _, masters := range [][]int{nil, {1}} {
		if offered := pool.reconcile(now, orders, masters, nil); len(offered) != 2 || offered[0].Number != 2 || !held[1] {
			t.Fatalf("offering %v and holding %v", offered, held)
		}
	}
	offered := pool.reconcile(now, orders, []int{2}, nil)
	if len(offered) != 2 || offered[1].Number != 1 || offered[1].Token == first[0].Token {
		t.Errorf("in the next generation it offers %v", offered)
	}
	if pool.reconcile(now, model.PortOrders{Extra: 1}, []int{2}, nil); !pool.short {
		t.Error("it does not know that it is short of ports")
	}
	pool.reconcile(now, model.PortOrders{Extra: 1}, nil, nil)
	if pool.reconcile(now, model.PortOrders{}, nil, nil); len(held) != masterPortsOffered {
		t.Errorf("with no order for more it holds %v", held)
	}
	if pool.close(); len(held) != 0 {
		t.Errorf("it still holds %v", held)
	}
}
