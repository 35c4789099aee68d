package etcdstore

import (
	"fmt"
	"testing"

	"github.com/rankcoord/rankcoord/api"
	"github.com/rankcoord/rankcoord/internal/model"
)

func TestOnlyANamesFirstJobIsIdentified(t *testing.T) {
	f := newFixture(t)
	term := f.lead("x")
	// This job is older than the record of names.
	_, err := f.client.Put(t.Context(), f.keys.job("old"), `{"uid":"u","spec":{"name":"old"}}`)
	must(t, err)
	remove := func(job *model.Job) { must(t, f.DeleteJob(t.Context(), job)) }
	for name, end := range map[string]func(*model.Job){
		"old":      remove,
		"deleted":  remove,
		"replaced": func(*model.Job) {},
		"expired":  func(job *model.Job) { f.commit(term, &model.Changes{Expired: []*model.Job{job}}) },
	} {
		first := f.state().Jobs[name]
		if first == nil {
			first = f.submit(name)
		}
		if uid, err := f.Identify(t.Context(), name); uid != first.UID || err != nil {
			t.Errorf("%s: the first job is %q, %v", name, uid, err)
		}
		end(first)
		f.submit(name)
		if uid, err := f.Identify(t.Context(), name); api.CodeOf(err) != api.CodeConflict {
			t.Errorf("%s: the second job is %q, %v", name, uid, err)
		}
	}
}

func TestTheRecordOfNamesIsBoundedAndKeepsNewNamesApart(t *testing.T) {
	f := newFixture(t)
	for i := range 600 {
		job := &model.Job{UID: NewID(), Spec: api.JobSpec{Name: fmt.Sprint("job", i)}}
		_, err := f.PutJob(t.Context(), job, nil)
		must(t, err)
		_, err = f.Identify(t.Context(), job.Spec.Name)
		must(t, err)
	}
	if count, largest := f.keysUnder(f.Prefix() + "names/"); count > 256 || largest > 2*namesPartBytes {
		t.Errorf("there are %d parts, of up to %d bytes", count, largest)
	}
}
