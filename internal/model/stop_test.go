package model

import (
	"slices"
	"testing"
	"time"

	"github.com/rankcoord/rankcoord/api"
)

func TestStopKeepsTheSpanOfRanksThatFailAlike(t *testing.T) {
	failure := func(rank int, second int64, output string) api.Exit {
		return api.Exit{Rank: rank, Status: 1, Time: time.Unix(second, 0), Output: output}
	}
	var none *Stop
	stop := none.With(failure(4, 2, "[rank4]: KeyError"))
	if stop.With(failure(9, 3, "[rank9]: OSError")) != stop || stop.With(failure(4, 2, "[rank4]: KeyError")) != stop {
		t.Error("another error, or the same report again, is news")
	}
	stop = stop.With(failure(7, 3, "[rank7]: KeyError")).With(failure(2, 1, "[rank2]: KeyError"))
	if stop.Failure.Rank != 2 || !slices.Equal(stop.Alike, []int{2, 7}) || stop.With(failure(5, 3, "[rank5]: KeyError")) != stop {
		t.Errorf("the stop is %+v", stop)
	}
	if stop = stop.With(failure(3, 0, "the cause")); stop.Failure.Rank != 3 || stop.Alike != nil {
		t.Errorf("after an earlier error the stop is %+v", stop)
	}
}

func TestANoticeOvertakesTheFailuresThatItCaused(t *testing.T) {
	var none *Stop
	stop := none.With(api.Exit{Rank: 0, Status: 1, PeerLost: true}).With(api.Exit{Rank: 1, Status: 143, Leaving: true})
	if stop.Failure != nil || *stop.Leaving != 1 || stop.AdmitsSuccess(0) || stop.With(api.Exit{Status: 1}) != stop {
		t.Errorf("the stop is %+v", stop)
	}
}
