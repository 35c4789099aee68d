package coordinator

import (
	"testing"

	"github.com/rankcoord/rankcoord/api/openapi/openapitest"
)

func TestRoutesAreThoseDescribed(t *testing.T) {
	openapitest.CheckRoutes(t, (&Server{cfg: &settings{}}).routes())
}
