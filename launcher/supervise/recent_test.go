package supervise

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rankcoord/rankcoord/api"
)

func TestRecentAccountsForEveryByteThatAFollowerMisses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	all := []byte(strings.Repeat("step → loss 損失\n", 100_000))
	var recent Recent
	sink := recent.tap(api.Assignment{Generation: 1}, nil)[0]
	var end int64
	for rest := all; len(rest) > 0; {
		n, _ := sink.Write(rest[:min(len(rest), random.IntN(1<<random.IntN(19)))])
		rest = rest[n:]
		log := recent.Read(api.LogQuestion{Generation: 1, After: map[int]int64{0: end}, Bytes: 1 << 20})[0]
		if log.Text != string(all[end+log.Skipped:log.End]) || !utf8.ValidString(log.Text) || len(log.Text) > recentBytes {
			t.Fatalf("after %d: %d bytes skipped, and %d given, up to %d", end, log.Skipped, len(log.Text), log.End)
		}
		end = log.End
	}
	if end != int64(len(all)) || len(recent.outputs[1][0].text) > 2*recentBytes {
		t.Errorf("read %d of %d bytes, and %d are held", end, len(all), len(recent.outputs[1][0].text))
	}
}

func TestRecentIsBounded(t *testing.T) {
	var recent Recent
	for generation := range int64(recentGenerations + 1) {
		for rank := range 16 {
			_, _ = recent.tap(api.Assignment{Generation: generation + 1, Rank: rank}, nil)[0].Write(bytes.Repeat([]byte{1}, recentBytes))
		}
	}
	if recent.Last(1, 0) != "" || len(recent.Last(2, 0)) != api.MaxLogBytes {
		t.Error("the oldest generation, and no other, should have gone")
	}
	logs := recent.Read(api.LogQuestion{Generation: 2, Last: 100, Bytes: 1 << 30})
	if text, _ := json.Marshal(logs); len(logs) != 16 || len(text) > api.MaxAnswerBytes {
		t.Errorf("an answer has %d ranks in %d bytes", len(logs), len(text))
	}
}
